#include "Report.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

namespace PotMap::EP {
namespace {

using Json = nlohmann::ordered_json;

/** NPB counts random numbers, two to a pair. */
std::uint64_t operations(const Options& options) {
    return 2ULL << options.problem->log2Pairs;
}

double mops(const Options& options, const Result& result) {
    return static_cast<double>(operations(options)) / result.seconds / 1e6;
}

std::string format(double value, std::ios_base& (*notation)(std::ios_base&), int precision) {
    std::ostringstream text;
    text << notation << std::setprecision(precision) << value;
    return text.str();
}

std::string detailsOf(const Device& device, const Cuda& cuda) {
    if (device.platform != Platform::Cuda) {
        const int threads = device.platform == Platform::Cpu ? availableThreads() : 1;
        return std::to_string(threads) + (threads == 1 ? " thread" : " threads");
    }
    const Gpu& gpu = cuda.devices.at(device.index);
    return "compute capability " + gpu.computeCapability + ", " +
           format(std::ldexp(static_cast<double>(gpu.memoryBytes), -30), std::fixed, 1) + " GiB";
}

Json devicesJson(const Cuda& cuda) {
    Json devices = Json::array();
    for (const Device& device : listDevices(cuda)) {
        Json entry{{"platform", nameOf(device.platform)}, {"index", device.index}, {"name", device.name}};
        if (device.platform == Platform::Cuda) {
            const Gpu& gpu = cuda.devices.at(device.index);
            entry["compute_capability"] = gpu.computeCapability;
            entry["memory_bytes"] = gpu.memoryBytes;
        } else if (device.platform == Platform::Cpu) {
            entry["threads"] = availableThreads();
        }
        devices.push_back(entry);
    }
    return {{"devices", devices}, {"cuda_unavailable", cuda.devices.empty() ? Json(cuda.whyNot) : Json()}};
}

Json runJson(const Options& options, const Run& run) {
    const Result result = run.result.value_or(Result());
    const auto measured = [&run](const Json& value) { return run.result ? value : Json(); };
    return {
        {"class", options.problem->name},
        {"platform", nameOf(run.device.platform)},
        {"device", run.device.index},
        {"device_name", run.device.name},
        {run.device.platform == Platform::Cuda ? "blocks" : "threads", measured(result.workers)},
        {"absolute_sums", options.absoluteSums},
        {"sx", measured(result.tally.sumX)},
        {"sy", measured(result.tally.sumY)},
        {"sum", measured(result.tally.sumX + result.tally.sumY)},
        {"pairs", measured(result.tally.pairs())},
        {"counts", measured(result.tally.counts)},
        {"seconds", measured(result.seconds)},
        {"mops", measured(mops(options, result))},
        {"verified", run.failures.empty()},
        {"failures", run.failures},
    };
}

/** Scripts match `"verified": true` as text, and the library puts spaces only into its layout of many lines. */
std::string onOneLine(const Json& value) {
    std::istringstream lines(value.dump(0, ' ', false, Json::error_handler_t::replace));
    std::string text;
    for (std::string line; std::getline(lines, line);) {
        text += line + (line.back() == ',' ? " " : "");
    }
    return text;
}

}  // namespace

std::vector<Device> listDevices(const Cuda& cuda) {
    std::vector<Device> devices;
    devices.reserve(cuda.devices.size() + 2);
    for (const Gpu& gpu : cuda.devices) {
        devices.push_back({Platform::Cuda, static_cast<int>(devices.size()), gpu.name});
    }
    devices.push_back({Platform::Cpu, 0, cpuInstructionSet()});
    devices.push_back({Platform::Reference, 0, "plain loop"});
    return devices;
}

std::string labelOf(const Device& device) {
    return nameOf(device.platform) + (device.platform == Platform::Cuda ? " " + std::to_string(device.index) : "");
}

void printDevices(std::ostream& out, const Cuda& cuda) {
    const auto row = [&out](const std::string& label, const std::string& text) {
        out << "  " << std::left << std::setw(11) << label << std::right << text << '\n';
    };
    out << "Devices:\n";
    if (cuda.devices.empty()) {
        row("CUDA", "unavailable: " + cuda.whyNot);
    }
    for (const Device& device : listDevices(cuda)) {
        row(labelOf(device), device.name + ", " + detailsOf(device, cuda));
    }
}

void printResult(std::ostream& out, const Options& options, const Result& result, bool verified) {
    const auto row = [&out](const std::string& label, const auto& value) {
        out << ' ' << std::left << std::setw(16) << label << "= " << std::right << std::setw(24) << value << '\n';
    };
    const Tally& tally = result.tally;
    const std::string x = options.absoluteSums ? "|X|" : "X";
    const std::string y = options.absoluteSums ? "|Y|" : "Y";
    out << "\n EP Benchmark Results:\n";
    row("Gaussian pairs", tally.pairs());
    row("Sum of " + x, format(tally.sumX, std::scientific, 15));
    row("Sum of " + y, format(tally.sumY, std::scientific, 15));
    row("Sum of both", format(tally.sumX + tally.sumY, std::scientific, 15));
    for (int annulus = 0; annulus < Annuli; annulus++) {
        row("Count " + std::to_string(annulus), tally.counts[annulus]);
    }
    out << "\n EP Benchmark Completed.\n";
    row("Class", options.problem->name);
    row("Size", operations(options));
    row("Iterations", 0);
    row("Time in seconds", format(result.seconds, std::fixed, 6));
    row("Mop/s total", format(mops(options, result), std::fixed, 2));
    row("Operation type", "Random numbers generated");
    row("Verification", verified ? "SUCCESSFUL" : "UNSUCCESSFUL");
    row("Version", POTMAP_EP_VERSION);
}

std::string devicesAsJson(const Cuda& cuda) {
    return onOneLine(devicesJson(cuda));
}

std::string runsAsJson(const Options& options, const Cuda& cuda, const std::vector<Run>& runs) {
    const auto failed = std::find_if(runs.begin(), runs.end(), [](const Run& run) { return !run.failures.empty(); });
    Json report = runJson(options, failed != runs.end() ? *failed : runs.front());
    for (const Run& run : runs) {
        report["runs"].push_back(runJson(options, run));
    }
    report.update(devicesJson(cuda));
    return onOneLine(report);
}

}  // namespace PotMap::EP
