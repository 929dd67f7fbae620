#include "import/json.h"

#include <sys/stat.h>

static bool read_document(struct trace *trace, struct scanner *scanner)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    for (const char *byte = byte_order_mark; *byte && scanner_take(scanner, (unsigned char)*byte);)
        byte++;
    if (!scanner_take_first_key(scanner, "rocprofiler-sdk-tool"))
        return pytorch_read(trace, scanner);
    rocprof_read(trace, scanner);
    return true;
}

bool json_read(struct trace *trace, int file, struct error *error)
{
    struct stat status = {0};
    fstat(file, &status);
    struct scanner *scanner = NEW(struct scanner);
    scanner->file = checked(gzdopen(file, "r"));
    scanner->file_size = status.st_size > 0 ? (double)status.st_size : -1;
    scanner->progress = trace->progress;
    bool has_events = read_document(trace, scanner);
    enum scanner_refusal refusal = scanner->refusal;
    int result = Z_OK;
    gzerror(scanner->file, &result);
    gzclose(scanner->file);
    free(scanner);
    if (refusal == REFUSAL_TOO_DEEP)
        return error_set(error, "%s nests more than %d deep, as no profiler's trace does",
                         trace->path, SCANNER_MAX_DEPTH);
    if (refusal == REFUSAL_TOO_LONG)
        return error_set(error,
                         "%s has a value longer than %d MiB; profile again without with_stack",
                         trace->path, SCANNER_MAX_VALUE >> 20);
    if (result != Z_OK && result != Z_BUF_ERROR)
        return error_set(error, "%s is damaged or cannot be read to its end; copy it again",
                         trace->path);
    return has_events ||
           error_set(
               error,
               "%s is not a trace; give the PyTorch profiler's or rocprofv3's JSON, in UTF-8, "
               "or Nsight Systems' SQLite export",
               trace->path);
}
