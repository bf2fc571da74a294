// Functions that libstdc++ has gained since GCC 11. See OlderRuntimes.cmake.

#include <cxxabi.h>
#include <pthread.h>

#include <condition_variable>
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

// GCC 12 gave std::condition_variable::wait a new symbol version.
__attribute__((visibility("hidden"))) void waitOn(
    std::condition_variable& condition,
    std::unique_lock<std::mutex>& lock) __asm__("_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");
void waitOn(std::condition_variable& condition, std::unique_lock<std::mutex>& lock) {
    pthread_cond_wait(condition.native_handle(), lock.mutex()->native_handle());
}
