/* Reading /proc: a process's files, and its family. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Reads /proc/PID/NAME, or /proc/PID/task/TID/NAME with a `tid`. Returns false if it cannot. */
bool proc_read(char *text, size_t size, pid_t pid, pid_t tid, const char *name);

/* The same in two steps, for a file that is read often. */
int proc_open(pid_t pid, pid_t tid, const char *name);
bool proc_read_again(char *text, size_t size, int descriptor);

/* The number after that label, or 0. */
uint64_t proc_number(const char *text, const char *label);

/* In the text of a stat file, what follows the name: the state, the parent and so on. Or NULL. */
const char *proc_stat_fields(const char *text);

typedef ARRAY(pid_t) pid_array;

/* The numbers that a folder's entries are named by. Free the items. */
pid_array proc_list(const char *folder);

/* `root` and its descendants, parents before their children. Free the items. */
pid_array proc_family(pid_t root);
