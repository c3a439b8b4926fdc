import shutil

import pytest

FREES_BY_ITS_OWN_FUNCTION = {
    "libjemalloc.so.2": ("sdallocx", "void sdallocx(void*, size_t, int);", "sdallocx(malloc(100), 100, 0)"),
    "libtcmalloc_minimal.so.4": ("tc_free", "void tc_free(void*);", "tc_free(malloc(100))"),
}


@pytest.mark.parametrize("library", FREES_BY_ITS_OWN_FUNCTION)
def test_a_program_linked_to_a_peer_gets_the_compatible_arena_and_other_crashes_are_explained(
    measure, compile_c, library
):
    function, declaration, call = FREES_BY_ITS_OWN_FUNCTION[library]
    # Whether a foreign free crashes is luck, so the program also fails if the two functions are in different libraries.
    source = f"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdlib.h>
    {declaration}
    static void* home(const char* name) {{
      Dl_info place;
      dladdr(dlsym(RTLD_DEFAULT, name), &place);
      return place.dli_fbase;
    }}
    int main(void) {{ {call}; return home("malloc") != home("{function}"); }}
    """
    program = compile_c("linked", source, f"-l:{library}")
    finished = measure("compare", "-a", "arena,glibc", "env", "A=1", program)
    assert "libarena-compat.so" in finished.results["allocators"][0]["library"]
    assert finished.rows["arena"]["samples"]
    assert f"own {function}, which this allocator does not replace" in finished.rows["glibc"]["failure"]


def test_any_other_program_gets_the_plain_arena(measure):
    assert "libarena.so" in measure("compare", "-a", "arena", "true").results["allocators"][0]["library"]


def test_a_given_library_is_used_if_it_has_no_compatible_one_beside_it(measure, native):
    shutil.copy(native.libarena, "libarena.so")
    finished = measure("compare", "-a", "arena", "--libarena", "libarena.so", "redis-server", "--version")
    assert "there is no libarena-compat.so beside" in finished.err
    assert finished.rows["arena"]["samples"]
