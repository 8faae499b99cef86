// Preloaded into the criu that serves lazy pages. It asks for a pipe of 4 MiB and
// gives up if it may not have one, as in a container, though none of its requests
// then fills more than the host allows. This makes it settle for that much.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { usual_limit = 1 << 20 }; // the default of fs.pipe-max-size

int fcntl(int fd, int command, ...) {
	va_list args;
	va_start(args, command);
	long argument = va_arg(args, long);
	va_end(args);
	int result = syscall(SYS_fcntl, fd, command, argument);
	if (result < 0 && errno == EPERM && command == F_SETPIPE_SZ && syscall(SYS_fcntl, fd, F_GETPIPE_SZ) < usual_limit)
		return syscall(SYS_fcntl, fd, command, usual_limit);
	return result;
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));
