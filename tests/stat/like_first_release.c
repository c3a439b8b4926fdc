/* As version 0.1.0 looks from outside: it exports arena's functions, and has no record. */
const char* arena_version(void) { return "0.1.0"; }
void arena_heap_destroy(void* heap) { (void)heap; }
