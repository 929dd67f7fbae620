/* How long work tells the command, which alone prints, how far it has come. */
#pragma once

/* `fraction` is negative if the end is not known. */
typedef void progress_handler(const char *activity, double fraction);
