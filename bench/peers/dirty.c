// The process that CRIU moves: one thread and one private mapping, which is the
// least that it could be asked to carry.
//
//	dirty STATE HOT TOUCH
//
// fills STATE bytes, then rewrites TOUCH bytes of each page of the first HOT
// without rest. It prints both ends of every gap in its work, by the wall clock.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { page_words = 4096 / 8 };
static const long long shortest_gap = 2000000, lifetime = 300000000000;

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_REALTIME, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

int main(int argc, char **argv) {
	if (argc != 4)
		return 2;
	size_t words = atoll(argv[1]) / 8, hot = atoll(argv[2]) / 8, touch = atoll(argv[3]) / 8;
	uint64_t *state = mmap(NULL, words * 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), x = 1;
	if (state == MAP_FAILED)
		return 1;
	for (size_t i = 0; i < words; i++) {
		x ^= x << 13, x ^= x >> 7, x ^= x << 17;
		state[i] = x;
	}
	dprintf(1, "filled\n");

	// The clock is read after every page, so a gap ends as soon as the process
	// runs again, and not when a lazy restore has fetched the whole hot set.
	for (long long born = now(), last = born; last - born < lifetime;)
		for (size_t page = 0; page < hot; page += page_words) {
			for (size_t i = page; i < page + touch; i++)
				state[i] = state[i] * 0xD1342543DE82EF95 + 1;
			long long t = now();
			if (t - last > shortest_gap)
				dprintf(1, "gap %lld %lld\n", last, t);
			last = t;
		}
	return 0;
}
