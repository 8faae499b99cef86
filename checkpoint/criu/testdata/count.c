// See the comment on programs in criu_linux_test.go.
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(void) {
	char stop[PATH_MAX];
	if (!getcwd(stop, sizeof stop - 8))
		return 1;
	strcat(stop, "/stop");
	FILE *out = fopen("count", "w");
	for (int i = 0; access(stop, F_OK) != 0; i++) {
		fprintf(out, "%d\n", i);
		printf("%d\n", i);
		fflush(NULL);
		usleep(2000);
	}
	return 7;
}
