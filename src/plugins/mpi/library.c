#include "plugins/mpi/library.h"

#include <fnmatch.h>

struct abi abi;
struct queries ask;

// The first definition counts: a program has copies of the library's variables that it refers to.
static word find_variable(const struct module_list *modules, const char *name)
{
    void *found = NULL;
    for (size_t i = 0; i < modules->count && !found; i++)
        found = module_symbol(&modules->items[i], name);
    return (word)found;
}

bool library_open(const struct module_list *modules, const struct module *library)
{
    if (module_symbol(library, "ompi_mpi_comm_world")) {
        abi = open_mpi_abi;
        abi.world = find_variable(modules, "ompi_mpi_comm_world");
        abi.self = find_variable(modules, "ompi_mpi_comm_self");
        abi.null_communicator = find_variable(modules, "ompi_mpi_comm_null");
        abi.null_type = find_variable(modules, "ompi_mpi_datatype_null");
    } else if (module_symbol(library, "MPIR_Dup_fn") && !fnmatch("*.so.12", library->soname, 0)) {
        abi = mpich_abi;
    } else {
        return false;
    }
    ask.raise_for_requests = module_symbol(library, "ompi_errhandler_request_invoke");
#define FIND(name) ((ask.name = module_symbol(library, "PMPI_" #name)) != NULL)
    return FIND(Comm_group) && FIND(Comm_remote_group) && FIND(Comm_rank) && FIND(Comm_size) &&
           FIND(Comm_test_inter) && FIND(Group_size) && FIND(Group_translate_ranks) &&
           FIND(Group_free) && FIND(Cartdim_get) && FIND(Graph_neighbors_count) &&
           FIND(Dist_graph_neighbors_count) && FIND(Type_size_x) && FIND(Error_class) &&
           FIND(Query_thread) && FIND(Initialized) && FIND(Finalized);
}

int library_error_class(int error)
{
    int class = error;
    // Open MPI's own codes are their classes, and asking it about any other raises an error.
    if (abi.is_mpich)
        ask.Error_class(error, &class);
    return class;
}
