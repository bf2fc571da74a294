#pragma once

#include <functional>
#include <memory>

#include "AlignedArray.h"
#include "Loops.h"
#include "Workers.h"

struct fftwf_plan_s;

namespace PotMap {

/**
 * A mesh of floats and its convolution. FFTW transforms one plane, or one sheet of constant y, at a time: threads then
 * share the work without changing the rounding, and each step finds the data of the one before in the cache.
 */
class PlaneFft {
public:
    /** What a convolution does between the transforms. Calls come from any thread. */
    struct Steps {
        /** Complete plane z. */
        std::function<void(int z, float* plane)> load;
        /** Change the modes with these indices along y and z, and x from 0 to half the size. They are padded. */
        std::function<void(int y, int z, float* modes)> scale;
        /** Plane z holds the result, which is not normalised. */
        std::function<void(float* plane)> finish;
    };

    PlaneFft(const MeshLayout& layout, int numThreads);

    void convolve(Workers& workers, const Steps& steps);

    float* values() { return mesh.data(); }
    std::size_t memory() const { return mesh.memory() + scratch.memory(); }

private:
    struct DestroyPlan {
        void operator()(fftwf_plan_s* plan) const;
    };
    using Plan = std::unique_ptr<fftwf_plan_s, DestroyPlan>;

    float* plane(std::size_t z) { return mesh.data() + z * layout.planeLength(); }
    /** A thread has two. Columns are transformed between them, since the mesh's own strides can defeat the cache. */
    float* buffer(int thread, int which) { return scratch.data() + (2 * thread + which) * bufferLength; }

    MeshLayout layout;
    /** In floats: a row of modes in a buffer, which is an odd number of cache lines, and a buffer. */
    std::size_t modeRowLength;
    std::size_t bufferLength;
    /** FFTW reuses a plan only for arrays that are aligned alike. */
    AlignedArray<float> mesh;
    AlignedArray<float> scratch;
    Plan forwardX, forwardY, forwardZ, backwardZ, backwardY, backwardX;
};

}  // namespace PotMap
