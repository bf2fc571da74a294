#include "potmap/internal/Collector.h"

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"
#include "potmap/internal/ContextState.h"
#include "system/SystemSurvey.h"

namespace PotMap {
namespace {

bool isPeriodic(const SamplingSettings& settings, const OpenMM::System& system) {
    if (settings.boundary == SamplingSettings::AutomaticBoundary)
        return system.usesPeriodicBoundaryConditions();
    return settings.boundary == SamplingSettings::Periodic;
}

}  // namespace

OpenMM::Kernel createSamplingKernel(const std::string& name, OpenMM::ContextImpl& context, bool needsHost) {
    using OpenMM::Platform;
    std::vector<const Platform*> candidates;
    if (!needsHost || context.getPlatform().getName() == "Reference")
        candidates.push_back(&context.getPlatform());
    for (const char* host : {"CPU", "Reference"})
        for (int i = 0; i < Platform::getNumPlatforms(); i++)
            if (Platform::getPlatform(i).getName() == host)
                candidates.push_back(&Platform::getPlatform(i));
    for (const Platform* platform : candidates)
        if (platform->supportsKernels({name})) {
            OpenMM::Kernel kernel = platform->createKernel(name, context);
            if (kernel.getAs<SamplingKernel>().canRun())
                return kernel;
        }
    throw OpenMM::OpenMMException(
        "no kernel for this Force is loaded; load libOpenMMPotMapReference and the library for your platform with "
        "Platform::loadPluginLibrary or loadPluginsFromDirectory");
}

Collector::Collector(OpenMM::ContextImpl& context, const SamplingSettings& settings, std::vector<int> usedParticles)
    : charges(context.getSystem(), settings.charges, std::move(usedParticles)),
      appliedField(context.getSystem(), settings),
      context(context),
      periodic(isPeriodic(settings, context.getSystem())),
      sampling(settings),
      ignoresBox(!periodic && context.getSystem().usesPeriodicBoundaryConditions()) {}

bool Collector::addSample(const Conditions& conditions, bool report, double weight) {
    charges.setParameters(conditions.parameters);
    const Vector3 field = appliedField.at(conditions.parameters);
    if (!addPositions(field, report, weight))
        return false;
    log.addField(field, weight);
    if (conditions.isRun)
        log.addStep(context.getStepCount(), conditions.temperature);
    return true;
}

void Collector::follow(const OpenMM::Force& force) {
    if (charges.comeFrom(force))
        charges.replace(context.getSystem(), {});
    if (AppliedField::dependsOn(force))
        appliedField = AppliedField(context.getSystem(), sampling);
}

void Collector::requireMedium(const std::string& what) const {
    if (!sampling.hasMedium && hasImplicitSolvent(context.getSystem()))
        throw OpenMM::OpenMMException(
            "the System has an implicit solvent, which " + what +
            " would leave out: the values would be those in a vacuum, up to 80 times too large. Name a medium: "
            "setScreening(78.5) for uniform water, or setScreening(1) for the vacuum");
}

RunLog Collector::readLog() const {
    RunLog result = log;
    if (result.weight == 0)
        result.appliedField = appliedField.at(context.getParameters());
    return result;
}

void Collector::loadPositions(const double* coordinates) {
    std::vector<OpenMM::Vec3>* const own = hostPositions(context);
    std::vector<OpenMM::Vec3>& target = own != nullptr ? *own : loaded;
    target.resize(context.getSystem().getNumParticles());
    for (std::size_t i = 0; i < target.size(); i++)
        target[i] = {coordinates[3 * i], coordinates[3 * i + 1], coordinates[3 * i + 2]};
    if (own == nullptr)
        context.setPositions(loaded);
}

Box Collector::currentBox() const {
    return periodic ? readBox(context) : Box{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
}

std::string Collector::explainNoSamples(const std::string& what, std::int64_t numSkipped) const {
    std::string message = what + " has no samples";
    if (numSkipped > 0)
        message += text(": all ", numSkipped, " were skipped because a position was not finite (NaN or infinite)");
    else if (sampling.sampleInterval == 0)
        message += ": the sample interval is 0, so call addSample first";
    else
        message += text(": fewer than ", sampling.sampleInterval,
                        " steps (the sample interval) have run since it was created or reset, or since the Context "
                        "was reinitialized without preserveState. addSample takes a sample at once");
    for (const std::string& mishap : mishaps)
        message += ". Also, " + mishap;
    return message;
}

std::vector<std::string> Collector::commonWarnings(std::int64_t numSamples, std::int64_t numSkipped) const {
    std::vector<std::string> warnings;
    if (ignoresBox)
        warnings.emplace_back(
            "the boundary is Open but the System is periodic: images are left out, and molecules that diffuse out of "
            "the box take their charges with them");
    for (int i = 0; charges.areGiven() && i < context.getSystem().getNumForces(); i++)
        if (const std::string kind = kindOfElectrostatics(context.getSystem().getForce(i)); !kind.empty())
            warnings.push_back(
                "only the fixed charges of setCharges count: the multipoles, induced dipoles and "
                "electrode charges of the System's " +
                kind + " are left out, and they can be most of the potential");
    if (numSkipped > 0)
        warnings.push_back(text(numSkipped, " of ", numSkipped + numSamples,
                                " samples were skipped because a position was not finite (NaN or infinite)"));
    warnings.insert(warnings.end(), mishaps.begin(), mishaps.end());
    return warnings;
}

}  // namespace PotMap
