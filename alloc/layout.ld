/* The kernel maps the neighbours of each page that is read from a file, but only within one segment. So what a
   small C program with one thread and default settings never reads is kept apart, and stays out of its memory. */

/* Away from the unwind tables. */
SECTIONS {
  .rodata.often : { EXCLUDE_FILE(*.dir/settings/* *.dir/stats/* *.dir/profile/*) *(.rodata .rodata.*) }
} INSERT BEFORE .rela.dyn;

/* Each function has a section of its own, and the first rule that matches places it. Inline functions, of which any
   file may supply the copy, stay in front with constructors, destructors and what is marked as hot. */
SECTIONS {
  .text.often : { INPUT_SECTION_FLAGS(SHF_GROUP) *(.text.*) *(.text.hot.* .text.startup.* .text.exit.*) }
} INSERT BEFORE .text;

/* By file, and then by a word of the function's name. */
SECTIONS {
  .text.seldom ALIGN(CONSTANT(MAXPAGESIZE)) : {
    *(.text.unlikely .text.unlikely.*)
    *.dir/settings/*(.text.*) *.dir/stats/*(.text.*) *.dir/profile/*(.text.*)
    *.dir/os/files*(.text.*) *.dir/os/process*(.text.*) *.dir/os/report*(.text.*) *.dir/os/residency*(.text.*)
    *.dir/os/fork*(.text.*) *.dir/os/stack*(.text.*) *.dir/os/sync*(.text.*) *.dir/large/*(.text.*)
    *.dir/spans/mappings*(.text.*) *.dir/heaps/private_heap*(.text.*) *.dir/heaps/audit*(.text.*)
    *.dir/caches/visits*(.text.*) *.dir/returning/helper*(.text.*)
    *.dir/spans/release*(.text.*) *.dir/heaps/heap_release*(.text.*) *.dir/returning/rounds*(.text.*)
    *.dir/designs/arenas*(.text.*) *.dir/designs/one_lock*(.text.*) *.dir/designs/per_thread*(.text.*)
    *.dir/front/fork*(.text.*) *.dir/front/reentry*(.text.*)
    *.dir/api/control*(.text.*) *.dir/api/credentials*(.text.*) *.dir/api/new*(.text.*)
    *.dir/api/cxx_runtime*(.text.*) *.dir/api/heaps*(.text.*) *.dir/api/inspect*(.text.*) *.dir/api/requests*(.text.*)
    *.dir/api/scheduling*(.text.*) *.dir/api/steer*(.text.*) *.dir/api/threads*(.text.*) *.dir/api/watch*(.text.*)
    *(.text.*fork* .text.*trim* .text.*release* .text.*resize* .text.*4grow* .text.*shrink* .text.*large*)
    *(.text.*aligned* .text.*profil* .text.*PrivateHeap* .text.*detach* .text.*consistent*)
    *(.text.*start_thread* .text.*on_thread_exit* .text.*rebind* .text.*slice* .text.*work_on*)
  }
} INSERT AFTER .eh_frame;

/* The large arrays come last, so that the small variables share their pages. */
SECTIONS {
  .bss.arrays : {
    *(.bss.*6arenas* .bss.*5pools*)
    *(.bss.*first_window* .bss.*6shards* .bss.*trials* .bss.*buffer* .bss.*9mailboxes* .bss.*known_rules*)
  }
} INSERT AFTER .bss;
