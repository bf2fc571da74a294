#include "potmap/core/settings/SettingTable.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "potmap/core/Text.h"

namespace PotMap {

const ScalarSetting::Domain PositiveLength{[](double x) { return x >= 1e-6 && x <= 1e6; },
                                           "be positive and finite, from 1e-06 to 1e+06 nm"};

namespace {

using Domain = ScalarSetting::Domain;
using Scope = ScalarSetting::Scope;

const Domain LengthOrZero{[](double x) { return x == 0 || PositiveLength.contains(x); },
                          "be finite and not negative: 0, or from 1e-06 to 1e+06 nm"};
const Domain Ranges{[](double x) { return x == 0 || x == 1; }, "be ShortRange or FullRange"};
const Domain Algorithms{[](double x) { return x >= 0 && x <= 2; }, "be AutomaticAlgorithm, Direct or Mesh"};
const Domain BlockLengths{[](double x) { return x >= 0 || x == Settings::AutomaticBlocks; },
                          "not be negative, unless it is AutomaticBlocks"};
const Domain BlockCounts{[](double x) { return x >= 4 && x <= 4096 && std::fmod(x, 2) == 0; },
                         "be even, from 4 to 4096"};
const Domain Axes{[](double x) { return x >= Settings::NoPlane && x <= 2; }, "be x, y or z"};
const Domain Dielectrics{[](double x) { return x >= 1e-6 && x <= 1e6; }, "be positive and finite, from 1e-06 to 1e+06"};
const Domain DebyeLengths{[](double x) { return x == 0 || (x >= 0.01 && x <= 1e6); },
                          "be finite and not negative: 0, or from 0.01 to 1e+06 nm"};
const Domain SolverSpacings{[](double x) { return x >= 1e-3 && x <= 0.2; }, "be from 0.001 to 0.2 nm"};
const Domain Switches{[](double x) { return x == 0 || x == 1; }, "be true or false"};
const Domain StepCounts{[](double x) { return x >= 0; }, "not be negative"};

bool solvesPoisson(const Settings& settings) {
    return settings.poisson.has_value();
}

bool hasCutoff(const Settings& settings) {
    return !settings.isFullRange();
}

bool hasAutomaticGrid(const Settings& settings) {
    return !settings.grid;
}

std::vector<ScalarSetting> makeTable() {
    using S = Settings;
    // clang-format off
    return {
        {"range", "setRange", "range", 1, &S::range, "range", Ranges, Scope::Map, nullptr,
         {{S::ShortRange, "ShortRange"}, {S::FullRange, "FullRange"}}, true},
        {"algorithm", "setAlgorithm", "algorithm", 1, &S::algorithm, "algorithm", Algorithms, Scope::Map, nullptr,
         {{S::Direct, "Direct"}, {S::Mesh, "Mesh"}}, true},
        {"cutoff", "setCutoffDistance", "cutoff", 1, &S::cutoff, "cutoff", PositiveLength, Scope::Map, hasCutoff},
        {"smearing", "setSmearing", "smearing", 1, &S::smearing, "smearing", LengthOrZero},
        {"exclusion_radius", "setExclusionRadius", "exclusionRadius", 1, &S::exclusionRadius, "exclusion radius",
         LengthOrZero},
        {"grid_spacing", "setGridSpacing", "gridSpacing", 1, &S::gridSpacing, "spacing", PositiveLength, Scope::Run,
         hasAutomaticGrid},
        {"grid_padding", "setGridPadding", "gridPadding", 1, &S::gridPadding, "padding", LengthOrZero, Scope::Run,
         hasAutomaticGrid},
        {"samples_per_block", "setSamplesPerBlock", "samplesPerBlock", 1, &S::samplesPerBlock, "number of samples",
         BlockLengths, Scope::Map, nullptr, {{S::AutomaticBlocks, "automatic"}}},
        {"max_blocks", "setMaxBlocks", "maxBlocks", 2, &S::maxBlocks, "number of blocks", BlockCounts, Scope::Map,
         [](const S& s) { return s.samplesPerBlock == S::AutomaticBlocks; }},
        {"plane_axis", "setPlaneAverage", "planeAxis", 2, &S::planeAxis, "axis", Axes, Scope::Map,
         [](const S& s) { return s.averagesPlanes(); }, {{0, "x"}, {1, "y"}, {2, "z"}}},
        {"group_plane_axis", "setGroupPlaneAverage", "groupPlaneAxis", 3, &S::groupPlaneAxis, "axis", Axes, Scope::Map,
         [](const S& s) { return s.hasGroupPlanes(); }, {{0, "x"}, {1, "y"}, {2, "z"}}},
        {"dielectric", "setScreening", "dielectric", 2, &S::dielectric, "dielectric constant", Dielectrics},
        {"debye_length", "setScreening", "debyeLength", 2, &S::debyeLength, "Debye length", DebyeLengths},
        {"solver_spacing", "setSolverSpacing", "solverSpacing", 3, &S::solverSpacing, "spacing", SolverSpacings,
         Scope::Map, solvesPoisson},
        {"solve_interval", "setSolveInterval", "solveInterval", 3, &S::solveInterval, "number of steps", StepCounts,
         Scope::Run, solvesPoisson},
        {"fills_interior", "setInteriorFilled", "fillsInterior", 3, &S::fillsInterior, "choice", Switches, Scope::Map,
         solvesPoisson},
        {"solver_fallback", "setSolverFallback", "solverFallback", 3, &S::solverFallback, "choice", Switches, Scope::Run,
         [](const S&) { return false; }},
    };
    // clang-format on
}

std::string vectorText(const Vector3& v) {
    return text(exactText(v[0]), " ", exactText(v[1]), " ", exactText(v[2]));
}

std::string sizeText(const Index3& size) {
    return text(size[0], " ", size[1], " ", size[2]);
}

std::string alignmentText(const Settings& settings) {
    std::vector<Vector3> reference;
    reference.reserve(settings.alignedParticles.size());
    for (const int index : settings.alignedParticles)
        reference.push_back(settings.referencePositions[index]);
    std::sort(reference.begin(), reference.end());
    return text(reference.size(), " particles, reference checksum ", checksumText(reference));
}

std::string groupsText(const Settings& settings) {
    std::string all;
    for (const auto& [name, particles, quantities] : settings.groups)
        all += text(name.size(), " ", name, " ", describeParticles(particles), " ", quantities, ";");
    return text(settings.groups.size(), " groups, checksum ", checksumText(all.data(), all.size()));
}

/** Settings in both their forms. The text of several values of one setter is joined by commas. */
struct Listing {
    Description text;
    Record typed;

    void addText(const std::string& setter, const std::string& words) {
        text[setter] += (text[setter].empty() ? "" : ", ") + words;
    }
    void add(const char* setter, const std::string& name, const std::string& words) {
        addText(setter, words);
        typed.set(name, words);
    }
};

void listScalars(const Settings& settings, Scope scope, Listing& listing) {
    std::set<std::string> described;
    for (const ScalarSetting& row : scalarSettings())
        if (row.version == 1 || !row.isDefault(settings))
            described.insert(row.setter);
    for (const ScalarSetting& row : scalarSettings()) {
        if (row.scope != scope || (row.matters != nullptr && !row.matters(settings)))
            continue;
        const double value = row.get(settings);
        const bool isReal = std::holds_alternative<double Settings::*>(row.field);
        const auto word = isReal ? row.words.end() : row.words.find(static_cast<int>(value));
        if (described.count(row.setter) > 0)
            listing.addText(row.setter, word != row.words.end() ? word->second
                                        : isReal                ? exactText(value)
                                                                : text(static_cast<int>(value)));
        if (isReal)
            listing.typed.set(row.name, value);
        else if (row.isChoice)
            listing.typed.set(row.name, word->second);
        else
            listing.typed.setInteger(row.name, static_cast<int>(value));
    }
}

void listPoisson(const Settings& settings, Listing& listing) {
    const PoissonSettings& poisson = *settings.poisson;
    const char* setter = "setPoissonBoltzmann";
    listing.add(setter, "equation", poisson.linear ? "linear" : "nonlinear");
    for (const auto& [name, member] : PoissonSettings::numbers()) {
        listing.addText(setter, text(name, " ", exactText(poisson.*member)));
        listing.typed.set(name, poisson.*member);
    }
    listing.add(setter, "radii", text(poisson.radii.size(), " radii, checksum ", checksumText(poisson.radii)));
}

Listing listMap(const Settings& settings) {
    Listing listing;
    listScalars(settings, Scope::Map, listing);
    listing.add("setBoundary", "boundary", settings.boundary == Settings::Periodic ? "Periodic" : "Open");
    if (settings.usesTolerance()) {
        listing.addText("setErrorTolerance", exactText(settings.errorTolerance));
        listing.typed.set("error_tolerance", settings.errorTolerance);
    }
    if (settings.poisson)
        listPoisson(settings, listing);
    if (!settings.sources.empty())
        listing.add("setSourceParticles", "sources", describeParticles(settings.sources));
    if (settings.aligns())
        listing.add("setAlignment", "alignment", alignmentText(settings));
    if (settings.centers()) {
        listing.add("setCentering", "centering_axes", settings.centeredAxesText());
        listing.add("setCentering", "centering", describeParticles(settings.centeredParticles));
        const auto& target = settings.centeringTarget;
        listing.addText("setCenteringTarget", target ? vectorText(*target) : "first sample");
        if (target)
            listing.typed.setVector("centering_target", *target);
    }
    if (!settings.groups.empty())
        listing.addText("addGroup", groupsText(settings));
    listing.text.insert({{"setSourceParticles", "all"}, {"setAlignment", "none"}, {"setCentering", "none"}});
    return listing;
}

}  // namespace

double ScalarSetting::get(const Settings& settings) const {
    return std::visit([&](auto member) -> double { return settings.*member; }, field);
}

void ScalarSetting::set(Settings& settings, double value) const {
    if (!domain.contains(value))
        throw std::invalid_argument(text(setter, ": the ", noun, " must ", domain.requirement, ", but is ", value));
    std::visit([&](auto member) { settings.*member = static_cast<std::decay_t<decltype(settings.*member)>>(value); },
               field);
}

const std::vector<ScalarSetting>& scalarSettings() {
    static const std::vector<ScalarSetting> table = makeTable();
    return table;
}

const ScalarSetting& findSetting(std::string_view name) {
    for (const ScalarSetting& row : scalarSettings())
        if (row.name == name)
            return row;
    throw std::logic_error(text("there is no setting called ", name));
}

Description describeMap(const Settings& settings) {
    return listMap(settings).text;
}

Description describeRun(const Settings& settings) {
    Listing listing = listMap(settings);
    listing.text.erase("setGroupPlaneAverage");  // Planes can go on from a checkpoint of whole groups.
    listScalars(settings, Scope::Run, listing);
    listing.addText("setSampleInterval", text(settings.sampleInterval));
    if (const auto& grid = settings.grid) {
        for (const std::string& part : {vectorText(grid->origin), vectorText(grid->spacing), sizeText(grid->size)})
            listing.addText("setGrid", part);
        return listing.text;
    }
    if (settings.gridCenter)
        listing.addText("setGridCenter", vectorText(*settings.gridCenter));
    if (settings.gridSize)
        listing.addText("setGridSize", sizeText(*settings.gridSize));
    return listing.text;
}

void recordSettings(const Settings& settings, Record& record) {
    Listing listing = listMap(settings);
    for (auto& [name, value] : listing.typed.fields)
        record.set("settings/" + name, std::move(value));
    for (const auto& [setter, words] : listing.text)
        record.set("text/" + setter, words);
}

}  // namespace PotMap
