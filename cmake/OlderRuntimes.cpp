// Two functions that libstdc++ gained in GCC 13 and 14. See OlderRuntimes.cmake.

#include <cxxabi.h>

#include <exception>
#include <ios>

// Since GCC 13, <iostream> refers to this symbol to make sure that the library has set up the standard streams.
__attribute__((visibility("hidden"))) void streamsAreReady() __asm__("_ZSt21ios_base_library_initv");
void streamsAreReady() {}
__attribute__((init_priority(101))) static const std::ios_base::Init setUpStreams;

// GCC 14 calls this when an exception leaves a noexcept function.
__attribute__((visibility("hidden"))) void terminateFor(void* exception) noexcept __asm__("__cxa_call_terminate");
void terminateFor(void* exception) noexcept {
    if (exception != nullptr) {
        abi::__cxa_begin_catch(exception);
    }
    std::terminate();
}
