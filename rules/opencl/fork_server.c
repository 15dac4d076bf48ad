// Makes a persistent worker of a dynamically linked program, such as clang, through LD_PRELOAD.
//
// Most of a small step is loading LLVM and running its constructors. Started with --persistent_worker, the
// program stops just before main, and starts a child for each request. Each child finds the same memory, and so gives
// the bytes that a new process would. Started in any other way, the program is not affected.
//
// It declares what it needs of the C library, so that it builds with an LLVM that has no such headers at hand.

typedef __SIZE_TYPE__ size_t;
typedef int Main(int, char **, char **);

extern char **environ;
void *dlsym(void *, const char *), *malloc(size_t), *calloc(size_t, size_t), free(void *);
void *memmove(void *, const void *, size_t);
long read(int, void *, size_t), write(int, const void *, size_t), lseek(int, long, int);
int close(int), dup2(int, int), fork(void), memfd_create(const char *, unsigned), open(const char *, int, ...);
int strcmp(const char *, const char *), waitpid(int, int *, int);
int fflush(void *), on_exit(void (*)(int, void *), void *);
int vfork(void) __attribute__((returns_twice));
_Noreturn void exit(int), _exit(int);

#include "snapshot.h"

#define RTLD_NEXT ((void *)-1)
enum { SEEK_SET = 0, SEEK_END = 2 };
// The exit code of a server whose memory could not be put back.
enum { SPOILED = 3 };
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

// It does without the heap, which the step may have left in any state.
static void respond(int status, int log) {
  int signal = status & 127;
  size_t size = lseek(log, 0, SEEK_END);
  char fields[32], length[10], *end = fields, output[4096];
  end = put_number(put_number(end, EXIT_CODE), signal ? -signal : status >> 8);
  end = put_number(put_number(end, OUTPUT), size);
  lseek(log, 0, SEEK_SET);
  write_fully(length, put_number(length, end - fields + size) - length);
  write_fully(fields, end - fields);
  for (size_t count; size; size -= count) {
    read_fully(log, output, count = size < sizeof output ? size : sizeof output);
    write_fully(output, count);
  }
}

// Exit handlers run last to first, so those of a step come before this one. It cuts off the destructors of LLVM's
// thousands of static objects, which only free memory.
static void exit_at_once(int status, void *unused) { _exit(fflush(0) && !status ? 1 : status); }

// The step is a process of its own either way, with its own files, signals and end. Returns its id.
__attribute__((noinline)) static int start_step(int argc, char **argv, int log, int shares_memory) {
  int child = shares_memory ? vfork() : fork();
  if (child) return child;
  int nothing = open("/dev/null", 0);
  dup2(nothing, 0), dup2(log, 1), dup2(log, 2);
  close(nothing), close(log);
  exit(real_main(argc, argv, environ));
}

// Steps share its memory if there is a snapshot to go back to.
static void serve_requests(char *program, struct Snapshot *snapshot) {
  for (;;) {
    size_t size = read_length();
    // An argument takes at least two bytes of the request.
    char *request = malloc(size + 1), **arguments = calloc(size / 2 + 2, sizeof *arguments);
    read_fully(0, request, size);
    arguments[0] = program;
    int log = memfd_create("log", 0), status;
    int child = log < 0 ? -1 : start_step(take_arguments(request, size, arguments), arguments, log, snapshot != 0);
    if (child < 0 || waitpid(child, &status, 0) != child) _exit(1);
    respond(status, log);
    close(log);
    if (!snapshot) free(arguments), free(request);
    else if (!rewind_to(snapshot)) _exit(SPOILED);
  }
}

// This process runs no step in its own memory, so it can take over from a server that one has spoiled.
static int serve(int argc, char **argv, char **envp) {
  if (argc != 2 || strcmp(argv[1], "--persistent_worker")) return real_main(argc, argv, envp);
  on_exit(exit_at_once, 0);
  int status, server = fork();
  if (server == 0) serve_requests(argv[0], take_snapshot(argv));
  if (server < 0 || waitpid(server, &status, 0) != server) return 1;
  if (status == SPOILED << 8) serve_requests(argv[0], 0);
  return status != 0;
}

typedef int Start(Main *, int, char **, void *, void *, void *, void *);

int __libc_start_main(Main *main, int argc, char **argv, void *init, void *fini, void *rtld_fini, void *stack) {
  real_main = main;
  return ((Start *)dlsym(RTLD_NEXT, "__libc_start_main"))(serve, argc, argv, init, fini, rtld_fini, stack);
}
