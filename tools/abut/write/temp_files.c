#include "write/temp_files.h"

#include "read/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The lock guards the list and what the hidden folders hold. A signal handler takes it too, so its
 * holder blocks signals, and calls nothing that an interrupted thread may be inside, such as
 * malloc. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local sigset_t mask_before_lock;
static struct temp_files *newest;

static void lock_folders(void) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &mask_before_lock);
  pthread_mutex_lock(&lock);
}

static void unlock_folders(void) {
  int cause = errno;
  pthread_mutex_unlock(&lock);
  pthread_sigmask(SIG_SETMASK, &mask_before_lock, NULL);
  errno = cause;
}

static bool refuse_input(const struct options *options, const struct stat *output,
                         const char *shown, struct failure *failure) {
  for (int k = 0; k < options->input_count + options->wall_count && S_ISREG(output->st_mode); k++) {
    const char *path =
        k < options->wall_count ? options->walls[k] : options->inputs[k - options->wall_count];
    struct stat input;
    if (stat_input(path, &input) && input.st_dev == output->st_dev &&
        input.st_ino == output->st_ino)
      return FAIL_USAGE(failure, "%s would overwrite the input %s", shown, input_name(path));
  }
  return true;
}

bool check_not_an_input(const struct options *options, int descriptor, const char *shown,
                        struct failure *failure) {
  struct stat status;
  return fstat(descriptor, &status) == 0 ? refuse_input(options, &status, shown, failure)
                                         : fail_system(failure, shown, "write");
}

/* Checks that `name` may be replaced. Gives the permissions to keep, or 0 if it does not exist. */
static bool check_destination(const struct temp_files *temp_files, const char *name, mode_t *mode,
                              struct failure *failure) {
  char *path = new_string("%s/%s", temp_files->folder, name);
  struct stat status;
  bool exists = stat(path, &status) == 0;
  bool ok = !exists || refuse_input(temp_files->options, &status, temp_files->shown, failure);
  if (exists && ok && (!S_ISREG(status.st_mode) || access(path, W_OK) != 0))
    ok = FAIL_AS(failure, FAILURE_SYSTEM, ((struct location){temp_files->shown, 0}),
                 "cannot replace %s, which is %s", path,
                 S_ISREG(status.st_mode) ? "read-only" : "not a regular file");
  *mode = exists ? status.st_mode & 0777 : 0;
  free(path);
  return ok;
}

static void split_path(struct temp_files *temp_files, const char *path) {
  char *resolved = realpath(path, NULL);
  if (resolved) path = resolved;
  const char *slash = strrchr(path, '/');
  char *folder = slash ? new_string("%.*s", (int)(slash + 1 - path), path) : new_string(".");
  temp_files->name = new_string("%s", slash ? slash + 1 : path);
  /* The folder is resolved so that two spellings of one output compare equal. */
  temp_files->folder = realpath(folder, NULL);
  if (temp_files->folder)
    free(folder);
  else
    temp_files->folder = folder;
  free(resolved);
}

bool temp_files_open(struct temp_files *temp_files, const struct options *options, const char *path,
                     const char *shown, struct failure *failure) {
  *temp_files = (struct temp_files){.options = options, .shown = shown};
  split_path(temp_files, path);
  for (const struct temp_files *other = newest; other; other = other->older)
    if (!strcmp(other->folder, temp_files->folder) && !strcmp(other->name, temp_files->name))
      return FAIL_USAGE(failure, "%s and %s are the same output", other->shown, shown);
  mode_t mode;
  if (!check_destination(temp_files, temp_files->name, &mode, failure)) return false;

  char *hidden = new_string("%s/.abut-XXXXXX", temp_files->folder);
  lock_folders();
  temp_files->hidden = mkdtemp(hidden);
  if (temp_files->hidden) {
    temp_files->older = newest;
    newest = temp_files;
  }
  unlock_folders();
  DIR *listing = temp_files->hidden ? opendir(hidden) : NULL;
  if (!listing) fail_system(failure, shown, "create");
  if (!temp_files->hidden) free(hidden);
  lock_folders();
  temp_files->listing = listing;
  unlock_folders();
  return listing != NULL;
}

int temp_files_create(struct temp_files *temp_files, const char *name, struct failure *failure) {
  mode_t mode;
  if (!check_destination(temp_files, name, &mode, failure)) return -1;
  char *path = new_string("%s/%s", temp_files->hidden, name);
  lock_folders();
  int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
  unlock_folders();
  if (descriptor < 0) fail_system(failure, temp_files->shown, "create");
  if (descriptor >= 0 && mode) fchmod(descriptor, mode);
  free(path);
  return descriptor;
}

bool temp_files_rename(struct temp_files *temp_files, const char *from, const char *to,
                       struct failure *failure) {
  mode_t mode;
  if (!check_destination(temp_files, to, &mode, failure)) return false;
  char *old_path = new_string("%s/%s", temp_files->hidden, from);
  char *new_path = new_string("%s/%s", temp_files->hidden, to);
  if (mode) chmod(old_path, mode);
  lock_folders();
  bool ok = rename(old_path, new_path) == 0;
  unlock_folders();
  if (!ok) fail_system(failure, temp_files->shown, "create");
  free(old_path);
  free(new_path);
  return ok;
}

static bool move_out(DIR *hidden, const char *name, bool keep) {
  char above[sizeof "../" + sizeof((struct dirent *)0)->d_name] = "../";
  memcpy(above + strlen("../"), name, strnlen(name, sizeof above - sizeof "../"));
  int folder = dirfd(hidden);
  return (keep ? renameat(folder, name, folder, above) : unlinkat(folder, name, 0)) == 0;
}

/* Publishes or removes the temporary files. Passes repeat, since a folder that changes may be
 * listed only in part. */
static bool empty_hidden_folder(const struct temp_files *temp_files, bool keep) {
  DIR *hidden = temp_files->listing;
  bool ok = true;
  for (bool moved = true; moved && ok;) {
    rewinddir(hidden);
    moved = false;
    for (struct dirent *entry; ok && (entry = readdir(hidden));) {
      const char *name = entry->d_name;
      if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, temp_files->name) != 0)
        moved = ok = move_out(hidden, name, keep);
    }
  }
  return (ok || !keep) && move_out(hidden, temp_files->name, keep);
}

static void discard(const struct temp_files *temp_files) {
  if (temp_files->listing) empty_hidden_folder(temp_files, false);
  rmdir(temp_files->hidden);
}

bool temp_files_publish_all(struct failure *failure) {
  lock_folders();
  const struct temp_files *temp_files = newest;
  while (temp_files && empty_hidden_folder(temp_files, true)) temp_files = temp_files->older;
  unlock_folders();
  return !temp_files || fail_system(failure, temp_files->shown, "replace");
}

void temp_files_discard_all(void) {
  lock_folders();
  for (const struct temp_files *temp_files = newest; temp_files; temp_files = temp_files->older)
    discard(temp_files);
}

void temp_files_close(struct temp_files *temp_files) {
  lock_folders();
  if (temp_files->hidden) discard(temp_files);
  struct temp_files **link = &newest;
  while (*link && *link != temp_files) link = &(*link)->older;
  if (*link) *link = temp_files->older;
  unlock_folders();
  if (temp_files->listing) closedir(temp_files->listing);
  free(temp_files->hidden);
  free(temp_files->folder);
  free(temp_files->name);
}

bool write_all(int descriptor, struct span bytes, const char *shown, struct failure *failure) {
  while (!span_is_empty(bytes)) {
    ssize_t written = write(descriptor, bytes.begin, span_size(bytes));
    if (written < 0 && errno != EINTR) return fail_system(failure, shown, "write");
    if (written > 0) bytes.begin += written;
  }
  return true;
}

bool sync_and_close(int descriptor, const char *shown, struct failure *failure) {
  bool ok = fsync(descriptor) == 0 || errno == EINVAL || fail_system(failure, shown, "write");
  return close(descriptor) == 0 ? ok : ok && fail_system(failure, shown, "write");
}
