#include "potmap/common/DevicePoissonKernel.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>

#include "Routine.h"
#include "openmm/common/ContextSelector.h"
#include "potmap/common/DeviceParticles.h"
#include "potmap/common/PoissonSource.h"
#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

using OpenMM::ContextSelector;
using Poisson::Step;

/** A level with no more nodes than this is left to one work-group. */
constexpr int SmallLevel = 1000;

/** Upload a list that is as long as the last one, without waiting. */
template <class T>
const DeviceArray& stage(Device& device, std::optional<StagedArray>& array, const std::vector<T>& items) {
    if (!array || array->get()->getSize() != items.size())
        array.emplace(device, static_cast<double>(items.size()), static_cast<int>(sizeof(T)), "staged");
    array->upload(items.data());
    return array->get();
}

}  // namespace

struct DevicePoissonKernel::Reader {
    Reader(Device& device, std::vector<int> chosen, bool periodic)
        : particles(device, periodic),
          chosen(std::move(chosen)),
          list(device.allocate(3 * static_cast<double>(this->chosen.size()) + 1, sizeof(double), "positions")) {
        std::vector<int> placeOf(device.getContext().getNumAtoms(), -1);
        for (std::size_t i = 0; i < this->chosen.size(); i++)
            placeOf[this->chosen[i]] = static_cast<int>(i);
        places = uploadItems(device, placeOf, "places");
    }

    DeviceParticles particles;
    std::vector<int> chosen;
    DeviceArray list, places;
    std::vector<double> downloaded;
};

struct DevicePoissonKernel::State {
    State(Device& device, const PoissonPlan& plan)
        : plan(plan),
          ticks(uploadItems(device, plan.ticks, "ticks")),
          levels(uploadItems(device, plan.levels, "levels")),
          core(uploadItems(device, std::vector{plan.core}, "core")),
          placement(uploadItems(device, std::vector{plan.placement}, "placement")),
          turns(uploadItems(device, plan.turns, "turns")),
          sums(device.allocate(NumSums, sizeof(double), "sums")) {
        const auto allocate = [&](std::size_t length, const char* name) {
            return device.allocate(static_cast<double>(length), sizeof(float), name);
        };
        const bool isLinear = plan.constants.isLinear != 0;
        media = allocate(plan.totalLength(), "media");
        values = allocate(plan.totalLength(), "values");
        residuals = allocate(plan.totalLength(), "residuals");
        slopes = allocate(isLinear ? 0 : plan.totalLength(), "slopes");
        sources = allocate(plan.finestLength(), "sources");
        anchors = allocate(isLinear ? 0 : plan.finestLength(), "anchors");
        solution = allocate(plan.finestLength() / 2, "solution");
    }

    /** LATTICE_PARAMETERS. */
    auto lattice() const {
        return std::tie(media, values, residuals, slopes, sources, anchors, solution, ticks, plan.constants, core,
                        levels);
    }

    bool isSmall(const Step& step) const {
        return step.level > 0 && Poisson::countTasks(&plan.levels[step.level], BOTH_COLORS) <= SmallLevel;
    }

    const PoissonPlan& plan;
    DeviceArray ticks, levels, core, placement, turns, sums;
    DeviceArray media, values, residuals, slopes, sources, anchors, solution;
    std::optional<StagedArray> atoms, atomSources, binStarts;
    /** The few series of small steps that a solve repeats, by their first operation and their length. */
    std::map<std::pair<int, std::ptrdiff_t>, DeviceArray> smallSteps;
    /** By their steps. */
    std::map<std::vector<int>, Routine> routines;
};

DevicePoissonKernel::DevicePoissonKernel(const OpenMM::Platform& platform, std::unique_ptr<Device> device)
    : PoissonKernel(platform), backend(platform.getName()), device(std::move(device)) {}

DevicePoissonKernel::~DevicePoissonKernel() {
    const ContextSelector selector(device->getContext());
    solutions.reset();
    state.reset();
    reader.reset();
    device.reset();
}

DeviceProgram& DevicePoissonKernel::program() {
    if (compiled == nullptr)
        compiled = &device->compile(poissonSource(device->getLayout()));
    return *compiled;
}

void DevicePoissonKernel::choose(const std::vector<int>& particles, bool periodic) {
    const ContextSelector selector(device->getContext());
    reader = std::make_unique<Reader>(*device, particles, periodic);
}

bool DevicePoissonKernel::readPositions(const Box& box, std::vector<Vector3>& positions) {
    const ContextSelector selector(device->getContext());
    const Box wrapping = reader->particles.beginSample(box);
    const int sample = reader->particles.getSample();
    program().launch("collectPositions", device->getContext().getNumAtoms(), device->getLayout().groupSize(),
                     reader->particles.arguments(), toDouble4(wrapping[0]), toDouble4(wrapping[1]),
                     toDouble4(wrapping[2]), sample, reader->places, static_cast<int>(reader->chosen.size()),
                     reader->list);
    std::vector<double>& list = reader->downloaded;
    reader->list->download(list);
    for (std::size_t i = 0; i < reader->chosen.size(); i++)
        std::copy_n(&list[3 * i], 3, positions[reader->chosen[i]].begin());
    return list.back() != sample;
}

void DevicePoissonKernel::configure(const PoissonPlan& plan) {
    const ContextSelector selector(device->getContext());
    state.reset();
    const double numPoints = 1.0 * plan.placement.size[0] * plan.placement.size[1] * plan.placement.size[2];
    requireMemory(plan.memory() + (solutions ? 0 : sizeof(double) * numPoints), device->freeMemory(), "the device");
    if (!solutions)
        solutions = device->allocate(numPoints, sizeof(double), "solutions");
    state = std::make_unique<State>(*device, plan);
}

void DevicePoissonKernel::markSurface(const PlacedAtoms& placed) {
    const ContextSelector selector(device->getContext());
    const PoissonPlan& plan = state->plan;
    const auto length = static_cast<int>(plan.finestLength());
    const auto numAtoms = static_cast<int>(placed.atoms.size());
    const int groupSize = surfaceGroupSize(device->getLayout());
    program().launch("clearMarks", length, device->getLayout().groupSize(), state->lattice(), length);
    program().launch("markSurface", 1.0 * numAtoms * groupSize, groupSize, state->lattice(), placed.bins,
                     stage(*device, state->binStarts, placed.binStarts), stage(*device, state->atoms, placed.atoms),
                     numAtoms, state->turns);
}

void DevicePoissonKernel::placeSources(const PlacedAtoms& placed) {
    const ContextSelector selector(device->getContext());
    const PoissonPlan& plan = state->plan;
    const auto length = static_cast<int>(plan.finestLength());
    const auto numAtoms = static_cast<int>(placed.atoms.size());
    const int groupSize = device->getLayout().groupSize();
    program().launch("clearSolution", length, groupSize, state->lattice(), length, state->sums, NumSums);
    program().launch("spreadSources", numAtoms, groupSize, state->lattice(), state->atoms->get(),
                     stage(*device, state->atomSources, placed.sources), numAtoms);
}

void DevicePoissonKernel::run(const std::vector<Step>& steps) {
    const ContextSelector selector(device->getContext());
    std::vector<int> key;
    for (const Step& step : steps)
        key.insert(key.end(), {step.operation, step.level, step.color, step.sum, step.otherSum});
    state->routines[key].run(*device, [&] { launch(steps); });
}

void DevicePoissonKernel::launch(const std::vector<Step>& steps) {
    const PoissonPlan& plan = state->plan;
    const int groupSize = device->getLayout().groupSize();
    for (auto step = steps.begin(); step != steps.end();) {
        const auto large = std::find_if(step, steps.end(), [&](const Step& next) { return !state->isSmall(next); });
        if (large == step) {
            program().launch(("step" + std::to_string(step->operation)).c_str(),
                             Poisson::countTasks(&plan.levels[step->level], step->color), groupSize, state->lattice(),
                             *step, state->sums);
            ++step;
            continue;
        }
        DeviceArray& series = state->smallSteps[{step->operation, large - step}];
        if (!series)
            series = uploadItems(*device, std::vector(step, large), "smallSteps");
        program().launch("runSmallSteps", groupSize, groupSize, state->lattice(), series,
                         static_cast<int>(large - step));
        step = large;
    }
}

std::vector<double> DevicePoissonKernel::readSums() {
    const ContextSelector selector(device->getContext());
    std::vector<double> sums;
    state->sums->download(sums);
    return sums;
}

void DevicePoissonKernel::addSolution(double weight, std::vector<double>& sums) {
    const ContextSelector selector(device->getContext());
    program().launch("addSolution", static_cast<double>(sums.size()), device->getLayout().groupSize(), state->lattice(),
                     state->placement, weight, solutions);
    hasSolutions = true;
}

void DevicePoissonKernel::collect(std::vector<double>& sums) {
    if (!hasSolutions)
        return;
    const ContextSelector selector(device->getContext());
    std::vector<double> downloaded = largeArray<double>(sums.size());
    solutions->download(downloaded);
    device->clear(solutions);
    hasSolutions = false;
    std::transform(sums.begin(), sums.end(), downloaded.begin(), sums.begin(), std::plus());
}

}  // namespace PotMap
