//! Compiles the allocator into the program. `alloc` is a link, which `cargo vendor` follows.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Of `api/`, what only C++ programs, the shared libraries or the checked one have.
const NOT_FOR_RUST: [&str; 4] = ["checked", "cxx_runtime_found", "cxx_runtime_linked", "new"];

/// The files in these folders use the same private names, so each is compiled alone. All others form one unit, which
/// takes a fraction of the time.
const COMPILED_APART: [&str; 2] = ["api", "designs"];

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn is_one_of(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|&name| path.file_stem() == Some(name.as_ref()))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" || env::var("CARGO_CFG_TARGET_POINTER_WIDTH")? != "64" {
        return Err("arena-alloc runs on 64-bit Linux only".into());
    }
    println!("cargo::rerun-if-changed=alloc");
    println!("cargo::rerun-if-changed=src/shim.cpp");
    if cfg!(clippy) {
        return Ok(()); // it links nothing
    }

    let alloc = Path::new("alloc");
    let overrides = cfg!(feature = "override");
    let mut build = cc::Build::new();
    let mut unit = String::new();
    for folder in entries(alloc)? {
        if !folder.is_dir() || is_one_of(&folder, &["compat"]) {
            continue;
        }
        for file in entries(&folder)? {
            let is_left_out = is_one_of(&folder, &["api"])
                && (is_one_of(&file, &NOT_FOR_RUST) || (!overrides && is_one_of(&file, &["malloc"])));
            if is_left_out || file.extension() != Some("cpp".as_ref()) {
                continue;
            }
            if is_one_of(&folder, &COMPILED_APART) {
                build.file(file);
            } else {
                unit += &format!("#include \"{}\"\n", file.strip_prefix(alloc)?.display());
            }
        }
    }
    let layers = PathBuf::from(env::var("OUT_DIR")?).join("layers.cpp");
    fs::write(&layers, unit)?;

    // As in alloc/CMakeLists.txt, and optimised in a debug build too.
    let flags = "-fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables -fno-plt \
                 -fno-tree-vectorize -falign-functions=32 -fvisibility=hidden -U_GLIBCXX_ASSERTIONS \
                 -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free";
    for flag in flags.split(' ') {
        build.flag(flag);
    }
    build.flag_if_supported("-Wa,-mbranches-within-32B-boundaries");
    if !overrides {
        build.define("ARENA_WITHOUT_MALLOC", None);
    }
    build
        .cpp(true)
        .cpp_link_stdlib(None)
        .std("c++20")
        .opt_level(2)
        .debug(false)
        .warnings(false)
        .include(alloc)
        .define("NDEBUG", None)
        .define("ARENA_LINKED_IN", None)
        .define("ARENA_VERSION_TEXT", concat!('"', env!("CARGO_PKG_VERSION"), '"'))
        .file(layers)
        .file("src/shim.cpp")
        .link_lib_modifier("+whole-archive") // nothing in Rust names the constructor, or malloc
        .try_compile("arena_alloc")?;
    Ok(())
}
