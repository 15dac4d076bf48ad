// Makes a persistent worker of a dynamically linked program, such as clang, through LD_PRELOAD.
//
// Most of a small step is loading LLVM and running its constructors. Started with --persistent_worker, the
// program stops just before main, and forks for each request. So each step starts from fresh state, and gives
// the bytes that a new process would. Started in any other way, the program is not affected.
//
// It has no includes, so that it builds with an LLVM that has no C library's headers at hand.

typedef __SIZE_TYPE__ size_t;
typedef int Main(int, char **, char **);

extern char **environ;
void *dlsym(void *, const char *), *malloc(size_t), *calloc(size_t, size_t), free(void *), _exit(int);
void *memmove(void *, const void *, size_t);
long read(int, void *, size_t), write(int, const void *, size_t), lseek(int, long, int);
int close(int), dup2(int, int), fork(void), memfd_create(const char *, unsigned), open(const char *, int, ...);
int strcmp(const char *, const char *), waitpid(int, int *, int);
int fflush(void *), on_exit(void (*)(int, void *), void *);

#define RTLD_NEXT ((void *)-1)
enum { SEEK_SET = 0, SEEK_END = 2 };
// The tags, in protobuf's wire format, of WorkRequest.arguments and of WorkResponse.exit_code and .output.
enum { ARGUMENT = 1 << 3 | 2, EXIT_CODE = 1 << 3, OUTPUT = 2 << 3 | 2, LENGTH_DELIMITED = 2 };

static Main *real_main;

static void read_fully(int file, char *to, size_t size) {
  for (long count; size; to += count, size -= count)
    if ((count = read(file, to, size)) <= 0) _exit(0);
}

static void write_fully(const char *from, size_t size) {
  for (long count; size; from += count, size -= count)
    if ((count = write(1, from, size)) <= 0) _exit(1);
}

static size_t take_number(char **from) {
  size_t number = 0;
  for (int shift = 0;; shift += 7) {
    char byte = *(*from)++;
    number |= (size_t)(byte & 127) << shift;
    if (!(byte & 128)) return number;
  }
}

static char *put_number(char *to, unsigned long long number) {
  for (; number > 127; number >>= 7) *to++ = (char)(number | 128);
  *to++ = (char)number;
  return to;
}

static size_t read_length(void) {
  char bytes[10], *next = bytes;
  do read_fully(0, next, 1);
  while (*next++ & 128);
  next = bytes;
  return take_number(&next);
}

// Each argument moves back a byte, over its length, to make room for the zero that ends it.
static int take_arguments(char *request, size_t size, char **argv) {
  int argc = 1;
  for (char *next = request; next < request + size;) {
    size_t tag = take_number(&next), number = take_number(&next);
    if (tag == ARGUMENT) {
      argv[argc] = memmove(next - 1, next, number);
      argv[argc++][number] = 0;
    }
    if ((tag & 7) == LENGTH_DELIMITED) next += number;
  }
  return argc;
}

static void respond(int status, int log) {
  int signal = status & 127;
  size_t size = lseek(log, 0, SEEK_END);
  char fields[32], length[10], *end = fields, *output = malloc(size + 1);
  end = put_number(put_number(end, EXIT_CODE), signal ? -signal : status >> 8);
  end = put_number(put_number(end, OUTPUT), size);
  lseek(log, 0, SEEK_SET);
  read_fully(log, output, size);
  write_fully(length, put_number(length, end - fields + size) - length);
  write_fully(fields, end - fields);
  write_fully(output, size);
  free(output);
}

// Exit handlers run last to first, so those of a step come before this one. It cuts off the destructors of LLVM's
// thousands of static objects, which only free memory.
static void exit_at_once(int status, void *unused) { _exit(fflush(0) && !status ? 1 : status); }

static int serve(int argc, char **argv, char **envp) {
  if (argc != 2 || strcmp(argv[1], "--persistent_worker")) return real_main(argc, argv, envp);
  on_exit(exit_at_once, 0);
  for (;;) {
    size_t size = read_length();
    // An argument takes at least two bytes of the request.
    char *request = malloc(size + 1), **arguments = calloc(size / 2 + 2, sizeof *arguments);
    read_fully(0, request, size);
    int log = memfd_create("log", 0), status, child = log < 0 ? -1 : fork();
    if (child == 0) {
      int nothing = open("/dev/null", 0);
      dup2(nothing, 0), dup2(log, 1), dup2(log, 2);
      close(nothing), close(log);
      arguments[0] = argv[0];
      return real_main(take_arguments(request, size, arguments), arguments, environ);
    }
    if (child < 0 || waitpid(child, &status, 0) != child) return 1;
    respond(status, log);
    close(log), free(arguments), free(request);
  }
}

typedef int Start(Main *, int, char **, void *, void *, void *, void *);

int __libc_start_main(Main *main, int argc, char **argv, void *init, void *fini, void *rtld_fini, void *stack) {
  real_main = main;
  return ((Start *)dlsym(RTLD_NEXT, "__libc_start_main"))(serve, argc, argv, init, fini, rtld_fini, stack);
}
