// Puts the memory of this process back as it was, after a child of vfork has run a whole program in it.
//
// A child of fork starts with no page of LLVM's code mapped, and with all data to be copied on write. Those 2,000
// page faults take longer than a small compile, most of all in a virtual machine. A child of vfork has none.

void *mmap(void *, size_t, int, int, int, long), *sbrk(long);
int brk(void *), mallopt(int, int), munmap(void *, size_t);
char *strchr(const char *, int), *strstr(const char *, const char *);
unsigned long strtoul(const char *, char **, int);

enum { PROT_READ = 1, PROT_WRITE = 2, MAP_SHARED = 1, MAP_ANONYMOUS = 0x20, MAP_NORESERVE = 0x4000 };
enum { M_TRIM_THRESHOLD = -1, M_MMAP_THRESHOLD = -3 };
enum { MOST_REGIONS = 1024, MOST_TEXT = 256 << 10, MOST_DATA = 64 << 20, SPARE_HEAP = 4 << 20 };

struct Region {
  char *start, *end;
  // The part from here to its end is saved.
  char *saved;
};

// The mapping is a shared one, so that it is not saved itself, and the kernel joins it to no other.
struct Snapshot {
  char maps[MOST_TEXT], maps_now[MOST_TEXT];
  struct Region regions[MOST_REGIONS];
  int count;
  void *heap_end;
  char data[MOST_DATA];
};

// Whether all of the file fitted.
static int read_text(const char *path, char *text) {
  int file = open(path, 0);
  long size = 0, count;
  while ((count = read(file, text + size, MOST_TEXT - 1 - size)) > 0) size += count;
  close(file);
  text[size] = 0;
  return count == 0 && size < MOST_TEXT - 1;
}

// Each line of the maps starts as `7f00-7f80 rw-p`. Of the stack, the last, only the arguments and variables are saved.
static int list_regions(struct Snapshot *snapshot, char *arguments) {
  size_t size = 0;
  for (char *next = snapshot->maps; *next && snapshot->count < MOST_REGIONS; next = strchr(next, '\n') + 1) {
    char *start = (char *)strtoul(next, &next, 16), *end = (char *)strtoul(next + 1, &next, 16);
    int is_stack = start <= arguments && arguments < end, is_written = next[2] == 'w' && next[4] == 'p';
    char *saved = is_stack ? arguments : is_written ? start : end;
    snapshot->regions[snapshot->count++] = (struct Region){start, end, saved};
    size += end - saved;
    if (is_stack) return size <= MOST_DATA;
  }
  return 0;
}

// Null if it cannot be done: without /proc, beside another thread, or in the huge mappings of a sanitizer.
static struct Snapshot *take_snapshot(char **argv) {
  // A small step then finds its memory in place.
  mallopt(M_MMAP_THRESHOLD, 2 * SPARE_HEAP), mallopt(M_TRIM_THRESHOLD, 4 * SPARE_HEAP);
  free(malloc(SPARE_HEAP));

  int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE;
  struct Snapshot *snapshot = mmap(0, sizeof *snapshot, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (snapshot == (void *)-1) return 0;
  int is_alone = read_text("/proc/self/status", snapshot->maps) && strstr(snapshot->maps, "\nThreads:\t1\n");
  if (!is_alone || !read_text("/proc/self/maps", snapshot->maps) || !list_regions(snapshot, (char *)argv)) return 0;
  snapshot->heap_end = sbrk(0);
  char *copy = snapshot->data;
  for (struct Region *each = snapshot->regions; each < snapshot->regions + snapshot->count; each++)
    copy = (char *)memmove(copy, each->saved, each->end - each->saved) + (each->end - each->saved);
  return snapshot;
}

// Paths do not count, since the sandbox moves files about. Each line has an inode as well.
static int are_same_maps(const char *old, const char *now) {
  for (; *old && *old == *now; old++, now++)
    if (*old == '/') old = strchr(old, '\n'), now = strchr(now, '\n');
  return *old == *now;
}

// It fails if the child removed or changed a mapping that was there before. Then nothing in memory can be trusted.
static int rewind_to(struct Snapshot *snapshot) {
  struct Region *first = snapshot->regions, *last = first + snapshot->count - 1;
  brk(snapshot->heap_end);
  for (struct Region *each = first; each < last; each++)
    if (each->end != each[1].start) munmap(each->end, each[1].start - each->end);
  if (!read_text("/proc/self/maps", snapshot->maps_now) || !are_same_maps(snapshot->maps, snapshot->maps_now)) return 0;
  char *copy = snapshot->data;
  for (struct Region *each = first; each <= last; copy += each->end - each->saved, each++)
    memmove(each->saved, copy, each->end - each->saved);
  return 1;
}
