// Names of very different lengths, with a mark and a counter.
#include <map>
#include <string>
#include <ticktrail.h>
#include <vector>

namespace app
{
template <class T> __attribute__((noinline)) T twice(T value)
{
    asm volatile("");
    return value + value;
}
} // namespace app

int main(int argc, char **)
{
    std::map<std::string, std::vector<double>> lists;
    for (int i = 0; i < 3; i++) {
        lists[std::to_string(app::twice(i))].push_back(app::twice(1.0 * argc));
        ticktrail_mark("done");
    }
    ticktrail_counter("lists", static_cast<double>(lists.size()));
}
