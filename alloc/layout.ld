/* The kernel maps the neighbours of each page that is read from a file, but only within one segment. So what a
   small program with one thread and default settings never reads is kept apart, and stays out of its memory. */

/* Away from the unwind tables. */
SECTIONS { .rodata : { *(.rodata .rodata.*) } } INSERT BEFORE .rela.dyn;

/* Inline functions have sections of their own and stay behind, as do those that are marked as hot. */
SECTIONS {
  .text.seldom ALIGN(CONSTANT(MAXPAGESIZE)) : {
    *(.text.unlikely .text.unlikely.*)
    *.dir/settings/*(.text) *.dir/stats/*(.text) *.dir/profile/*(.text)
    *.dir/os/files*(.text) *.dir/os/process*(.text) *.dir/os/report*(.text) *.dir/os/residency*(.text)
    *.dir/os/stack*(.text) *.dir/os/symbols*(.text)
    *.dir/spans/mappings*(.text) *.dir/heaps/private_heap*(.text) *.dir/heaps/audit*(.text)
    *.dir/caches/visits*(.text) *.dir/returning/helper*(.text)
    *.dir/spans/release*(.text) *.dir/heaps/heap_release*(.text) *.dir/returning/rounds*(.text)
    *.dir/designs/arenas*(.text) *.dir/designs/one_lock*(.text) *.dir/designs/per_thread*(.text)
    *.dir/front/fork*(.text) *.dir/front/reentry*(.text)
    *.dir/api/control*(.text) *.dir/api/cxx_runtime*(.text) *.dir/api/heaps*(.text) *.dir/api/inspect*(.text)
    *.dir/api/scheduling*(.text) *.dir/api/steer*(.text) *.dir/api/threads*(.text) *.dir/api/watch*(.text)
  }
} INSERT AFTER .eh_frame;
