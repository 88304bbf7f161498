#include "burn.h"

#include <thread>

extern "C" BURNER(burn)

    int main()
{
    std::thread([] { burn(100 * MS); }).join();
}
