#pragma once

// OpenMM tells a Force of nothing that a script does to its Context. But each such call ends in one of the Context's
// kernels, so a kernel that is wrapped around it learns of the call before it takes effect.

#include <cstdint>

#include "openmm/Force.h"
#include "openmm/Kernel.h"

namespace PotMap {

/** What a wrapped kernel reports. */
class ContextListener {
public:
    enum class Change : std::uint8_t { Time, StepCount, Positions, Checkpoint };

    /** The positions, the box, the step count or a Force's parameters are about to change. This may throw. */
    virtual void beforeChange() = 0;
    virtual void afterChange(Change change) = 0;
    /** This Force's updateParametersInContext has taken effect. */
    virtual void afterUpdate(const OpenMM::Force& force) = 0;

protected:
    ~ContextListener() = default;
};

/** The base of a kernel that passes every call on to another of its kind. */
template <class Interface>
class WatchedKernel : public Interface {
public:
    WatchedKernel(OpenMM::Kernel& watched, ContextListener& listener)
        : Interface(watched.getName(), watched.getImpl().getPlatform()),
          inner(watched.getAs<Interface>()),
          listener(listener),
          owned(watched) {}

protected:
    Interface& inner;
    ContextListener& listener;

private:
    OpenMM::Kernel owned;
};

/** Put a Wrapper in the place of a kernel. */
template <class Wrapper>
void watch(OpenMM::Kernel& kernel, ContextListener& listener) {
    kernel = OpenMM::Kernel(new Wrapper(kernel, listener));
}

}  // namespace PotMap

/**
 * Define `function(owner)`, which returns a kernel that an object of OpenMM's keeps private. An explicit instantiation
 * may name private members, so this is standard C++, and a release of OpenMM without that member fails to compile.
 */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define POTMAP_EXPOSE_KERNEL(function, Owner, member)                           \
    OpenMM::Kernel& function(Owner& owner);                                     \
    template <OpenMM::Kernel Owner::* Member>                                   \
    struct function##Access {                                                   \
        friend OpenMM::Kernel& function(Owner& owner) { return owner.*Member; } \
    };                                                                          \
    template struct function##Access<&Owner::member>
// NOLINTEND(bugprone-macro-parentheses)
