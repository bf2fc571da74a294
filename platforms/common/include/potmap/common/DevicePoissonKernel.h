#pragma once

#include <memory>
#include <string>
#include <vector>

#include "potmap/common/Device.h"
#include "potmap/internal/PoissonKernel.h"

namespace PotMap {

/** The solver on every GPU platform. Only the molecule's atoms and a few sums travel until the map is read. */
class DevicePoissonKernel : public PoissonKernel {
public:
    DevicePoissonKernel(const OpenMM::Platform& platform, std::unique_ptr<Device> device);
    DevicePoissonKernel(const DevicePoissonKernel&) = delete;
    DevicePoissonKernel& operator=(const DevicePoissonKernel&) = delete;
    ~DevicePoissonKernel() override;

    std::string getBackend() const override { return backend; }
    bool canRun() const override { return device->canRun(); }
    void choose(const std::vector<int>& particles, bool periodic) override;
    bool readPositions(const Box& box, std::vector<Vector3>& positions) override;
    void configure(const PoissonPlan& plan) override;
    void markSurface(const PlacedAtoms& placed) override;
    void placeSources(const PlacedAtoms& placed) override;
    void run(const std::vector<Poisson::Step>& steps) override;
    std::vector<double> readSums() override;
    void addSolution(double weight, std::vector<double>& sums) override;
    void collect(std::vector<double>& sums) override;

private:
    /** What reads the positions, and everything that belongs to one plan. */
    struct Reader;
    struct State;

    DeviceProgram& program();
    void launch(const std::vector<Poisson::Step>& steps);

    std::string backend;
    std::unique_ptr<Device> device;
    DeviceProgram* compiled = nullptr;
    std::unique_ptr<Reader> reader;
    std::unique_ptr<State> state;
    /** The weighted sum of the solutions since the last collection. */
    DeviceArray solutions;
    bool hasSolutions = false;
};

}  // namespace PotMap
