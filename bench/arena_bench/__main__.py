from arena_bench.cli import main

main()
