// Every form of NVTX call that ticktrail takes, through NVIDIA's own headers. It needs no GPU.
// Prints what the pushes and pops of the default domain return, and then those of another.
#include <cstdio>
#include <nvtx3/nvtx3.hpp>
#include <thread>
#include <unistd.h>

struct library {
    static constexpr const char *name = "library";
};

struct greeting {
    static constexpr const wchar_t *message = L"registered \u00e9";
};

int main()
{
    nvtxNameOsThreadA(gettid(), "first");
    nvtxNameCategoryW(2, L"input");
    int levels[12];
    levels[0] = nvtxRangePushA("push A");
    levels[1] = nvtxRangePushW(L"push W \u00e9\u20ac\U0001f600");
    nvtx3::event_attributes full("push Ex", nvtx3::category(2), nvtx3::rgb(1, 2, 3),
                                 nvtx3::payload(int32_t(-5)));
    levels[2] = nvtxRangePushEx(full.get());
    {
        nvtx3::scoped_range_in<library> range(nvtx3::registered_string_in<library>::get<greeting>(),
                                              nvtx3::category(2));
        for (int i = 3; i < 7; i++)
            levels[i] = nvtxRangePop();
        nvtx3::mark_in<library>("domain mark", nvtx3::named_category_in<library>(9, "output"));
    }
    nvtxMarkA("mark A");
    nvtxMarkA(nullptr);
    nvtxMarkW(L"mark W");
    nvtxMarkEx(nvtx3::event_attributes("mark Ex", nvtx3::payload(1.5F)).get());

    nvtxRangeId_t ranges[] = {
        nvtxRangeStartA("start A"),
        nvtxRangeStartW(L"start W"),
        nvtxRangeStartEx(
            nvtx3::event_attributes("start Ex", nvtx3::payload(uint64_t(1) << 40)).get()),
    };
    nvtxDomainHandle_t wide = nvtxDomainCreateW(L"wide");
    nvtxEventAttributes_t attributes = *nvtx3::event_attributes(nvtx3::payload(0.25)).get();
    attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    attributes.message.registered = nvtxDomainRegisterStringA(wide, "domain start");
    nvtxDomainRangeEnd(wide, nvtxDomainRangeStartEx(wide, &attributes));
    for (int i = 7; i < 12; i++)
        levels[i] = i < 9 ? nvtxDomainRangePushEx(wide, nvtx3::event_attributes("level").get())
                          : nvtxDomainRangePop(wide);
    nvtxDomainDestroy(wide);

    std::thread([&] {
        nvtxNameOsThreadW(gettid(), L"second");
        for (nvtxRangeId_t range : ranges)
            nvtxRangeEnd(range);
        nvtxMarkA("elsewhere");
    }).join();
    for (int level : levels)
        std::printf("%d ", level);
}
