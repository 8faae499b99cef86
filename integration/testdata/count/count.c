// Counts into its output and a file, until the file that it is given exists.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
	FILE *lines = fopen("lines", "w");
	for (int n = 1; argc > 1 && access(argv[1], F_OK) != 0; n++) {
		fprintf(lines, "%d on %s\n", n, getenv("DROVER_NODE"));
		printf("%d on %s\n", n, getenv("DROVER_NODE"));
		fflush(stdout);
		usleep(20000);
	}
	return fclose(lines);
}
