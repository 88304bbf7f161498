#include "view/site.h"

#include "base/memory.h"
#include "base/text.h"
#include "view/peer.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HTTP_FORBIDDEN = 403
};

// From scripts/embed-page.cmake.
extern const char view_page[];

static const char html_type[] = "text/html; charset=utf-8";
static const char text_type[] = "text/plain; charset=utf-8";
static const char bytes_type[] = "application/octet-stream";

static void add_header(struct evhttp_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static void reply(struct evhttp_request *request, int status, const char *type)
{
    add_header(request, "Content-Type", type);
    add_header(request, "X-Content-Type-Options", "nosniff");
    add_header(request, "X-Frame-Options", "SAMEORIGIN");
    add_header(request, "Cross-Origin-Resource-Policy", "same-origin");
    add_header(request, "Referrer-Policy", "no-referrer");
    add_header(request, "Cache-Control", "no-store");
    evhttp_send_reply(request, status, NULL, NULL);
}

static void reply_with_text(struct evhttp_request *request, int status, const char *type,
                            const char *text)
{
    evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    reply(request, status, type);
}

// Takes over the descriptor, which may be -1.
static void reply_with_file(struct evhttp_request *request, const char *type, int fd)
{
    struct stat status;
    bool is_file = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    bool is_taken =
        is_file && status.st_size &&
        !evbuffer_add_file(evhttp_request_get_output_buffer(request), fd, 0, status.st_size);
    if (fd >= 0 && !is_taken)
        close(fd);
    if (is_taken || (is_file && !status.st_size))
        reply(request, HTTP_OK, type);
    else
        reply_with_text(request, HTTP_NOTFOUND, text_type, "There is no such file to read.\n");
}

static const char *type_of(const char *path)
{
    static const struct {
        const char *extension, *type;
    } types[] = {
        { ".html", html_type },      { ".js", "text/javascript" },    { ".css", "text/css" },
        { ".svg", "image/svg+xml" }, { ".wasm", "application/wasm" }, { ".png", "image/png" },
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++)
        if (!strcmp(extension, types[i].extension))
            return types[i].type;
    return bytes_type;
}

static void reply_from_ui(struct evhttp_request *request, const char *folder, const char *encoded)
{
    autofree char *name = evhttp_uridecode(*encoded ? encoded : "index.html", 0, NULL);
    if (!name)
        out_of_memory();
    autofree char *path = xasprintf("%s/%s", folder, name);
    autofree char *real = realpath(path, NULL);
    bool is_inside = real && !strncmp(real, folder, strlen(folder)) && real[strlen(folder)] == '/';
    // Left alone, the UI also looks for a trace processor on another port, which anyone may hold.
    add_header(request, "Content-Security-Policy",
               "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:");
    reply_with_file(request, type_of(name),
                    is_inside ? open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1);
}

static void reply_with_settings(struct evhttp_request *request, const struct site *site)
{
    autofree char *title = text_for_terminal(site->title);
    autofree char *ui = text_as_utf8(site->ui_address ? site->ui_address : "ui/");
    json_t *settings = json_pack("{ss ss}", "title", title, "ui", ui);
    autofree char *text = json_dumps(settings, 0);
    json_decref(settings);
    if (!text)
        out_of_memory();
    reply_with_text(request, HTTP_OK, "application/json", text);
}

// A page on another site can make its own name resolve to this machine, but cannot send these.
static bool names_loopback(struct evhttp_request *request)
{
    const char *host = evhttp_request_get_host(request);
    return host &&
           (!strcmp(host, "127.0.0.1") || !strcasecmp(host, "localhost") || !strcmp(host, "[::1]"));
}

// The secret alone would not do: other users can read it in a browser's command line.
static struct error *check_user(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    uid_t user;
    struct error *error =
        peer_user(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), &user);
    if (error || user == geteuid() || user == 0)
        return error;
    return error_create("only the user who ran ticktrail view may connect");
}

void site_answer(struct evhttp_request *request, void *argument)
{
    const struct site *site = argument;
    struct error *refusal = check_user(request);
    if (refusal) {
        reply_with_text(request, HTTP_FORBIDDEN, text_type, refusal->message);
        error_destroy(refusal);
        return;
    }
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!names_loopback(request) || !path ||
        strncmp(path, site->prefix, strlen(site->prefix)) != 0) {
        reply_with_text(request, HTTP_FORBIDDEN, text_type,
                        "Use the whole address that ticktrail view printed.\n");
        return;
    }
    path += strlen(site->prefix);
    if (!*path)
        reply_with_text(request, HTTP_OK, html_type, view_page);
    else if (!strcmp(path, "settings"))
        reply_with_settings(request, site);
    else if (!strcmp(path, "trace"))
        reply_with_file(request, bytes_type, fcntl(site->trace_fd, F_DUPFD_CLOEXEC, 0));
    else if (!site->ui_address && !strncmp(path, "ui/", strlen("ui/")))
        reply_from_ui(request, site->ui_folder, path + strlen("ui/"));
    else
        reply_with_file(request, text_type, -1);
}
