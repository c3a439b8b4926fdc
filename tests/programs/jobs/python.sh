# shellcheck shell=bash
# Threads, subprocesses, fork and extensions in C, with Python's own allocator off.
python=$(python3 -c 'import sys; print(sys.executable)')
"$@" PYTHONMALLOC=malloc "$python" - <<'END'
import ctypes, decimal, hashlib, json, multiprocessing, sqlite3, subprocess, zlib
from concurrent.futures import ThreadPoolExecutor

def digest(seed):
    records = [{"n": n * seed, "text": "x" * (n % 200)} for n in range(4000)]
    packed = zlib.compress(json.dumps(records).encode())
    assert json.loads(zlib.decompress(packed)) == records
    return subprocess.run(["echo", hashlib.sha256(packed).hexdigest()], capture_output=True, check=True).stdout

with multiprocessing.get_context("fork").Pool(2) as processes:
    print(processes.map(digest, range(2)))
with ThreadPoolExecutor(4) as threads:
    print(list(threads.map(digest, range(8))))
print(decimal.Decimal(2).sqrt(), ctypes.CDLL(None).abs(-3), sqlite3.connect(":memory:").execute("select 7").fetchall())

libc = ctypes.CDLL("libc.so.6")
libc.strdup.restype = ctypes.c_void_p
libc.free(ctypes.c_void_p(libc.strdup(b"a block that libc made")))
END
