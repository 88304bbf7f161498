#include "record/inspect/source_text.h"

#include "base/vector.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_LINE_BYTES = 200,
};

struct source_file {
    char *text;
    VECTOR(const char *) lines;
};

static struct source_file *read_file(const char *path)
{
    struct source_file *file = xcalloc(1, sizeof(*file));
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
        return file;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return file;
    file->text = xcalloc((size_t)status.st_size + 1, 1);
    char *rest = read(fd, file->text, (size_t)status.st_size) > 0 ? file->text : NULL;
    close(fd);
    if (rest && !strncmp(rest, "\xef\xbb\xbf", 3))
        rest += 3;
    for (const char *line; (line = strsep(&rest, "\n"));)
        *vector_push(&file->lines) = line;
    return file;
}

char *source_text(struct source_texts *texts, const char *path, uint32_t line)
{
    struct map_entry *entry = map_insert(&texts->files, map_key_of(path, strlen(path), 0));
    if (!entry->pointer)
        entry->pointer = read_file(path);
    const struct source_file *file = entry->pointer;
    const char *text = line && line <= file->lines.count ? file->lines.items[line - 1] : "";
    text += strspn(text, " \t");
    size_t size = strnlen(text, MAX_LINE_BYTES);
    // Cut between characters, which have up to three bytes after their first.
    for (int i = 0; i < 3 && size && (text[size] & 0xc0) == 0x80; i++)
        size--;
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    return xstrndup(text, size);
}

void source_texts_deinit(struct source_texts *texts)
{
    map_for_each (entry, &texts->files) {
        struct source_file *file = entry->pointer;
        free(file->text);
        vector_deinit(&file->lines);
        free(file);
    }
    map_deinit(&texts->files);
}
