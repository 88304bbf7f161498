// What the server answers, and to whom. All lies under a secret folder:
//   /SECRET/          a page that frames Perfetto's UI and hands it the trace
//   /SECRET/settings  for that page
//   /SECRET/trace
//   /SECRET/ui/...    a local copy of the UI
#pragma once

#include <event2/http.h>

struct site {
    char *prefix; // "/SECRET/"
    const char *title;
    const char *ui_address; // or NULL for the folder
    const char *ui_folder;  // a real path
    int trace_fd;
};

// A callback for evhttp_set_gencb(), whose argument is the site.
void site_answer(struct evhttp_request *request, void *site);
