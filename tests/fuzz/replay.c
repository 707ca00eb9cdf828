/* Takes libFuzzer's place in an ordinary build: runs the target once on each file that is named. */
#include "fuzz.h"

#include "os/file.h"

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        char *data;
        size_t size;
        Error err;
        require(os_file_read(paths[i], COMPILER_MAX_SOURCE, &data, &size, &err),
                "the file is read");
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return 0;
}
