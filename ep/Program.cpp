#include "Program.h"

#include <algorithm>
#include <cctype>

#include "ProgressBar.h"
#include "Report.h"

namespace PotMap::EP {
namespace {

/** Control characters, from an argument or a compiler's log, become spaces so that a message stays one line. */
void complain(const Console& console, std::string message) {
    std::replace_if(message.begin(), message.end(), [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
    console.err << "potmap-ep: " << message << '\n';
}

std::vector<Device> chooseDevices(const Options& options, const Cuda& cuda) {
    std::vector<Device> devices = listDevices(cuda);
    const Platform platform = options.platform.value_or(devices.front().platform);
    devices.erase(std::remove_if(devices.begin(), devices.end(),
                                 [platform](const Device& device) { return device.platform != platform; }),
                  devices.end());
    if (devices.empty()) {
        throw UsageError("CUDA is unavailable (" + cuda.whyNot + "); choose from --platform CPU, Reference");
    }
    const std::string wanted = options.device.value_or("0");
    if (wanted == "all") {
        return devices;
    }
    if (const auto index = parseNumber(wanted, 0, static_cast<int>(devices.size()) - 1)) {
        return {devices[*index]};
    }
    std::string choices;
    for (const Device& device : devices) {
        choices += std::to_string(device.index) + " (" + device.name + "), ";
    }
    throw UsageError("there is no device '" + wanted + "'; choose from " + choices + "all");
}

int threadsOf(const Options& options) {
    return options.threads.value_or(std::min(availableThreads(), MaxThreads));
}

Result compute(const Options& options, const Cuda& cuda, const Device& device, const Console& console) {
    const Job job{options.problem->log2Pairs, options.absoluteSums};
    std::optional<ProgressBar> bar;
    const Progress progress = [&](double fraction) {
        // The bar's clock starts with the first report, so that compiling does not count.
        (bar ? *bar : bar.emplace(console.err, console.errIsTerminal)).show(fraction);
    };
    if (device.platform == Platform::Cuda) {
        return cuda.run(job, device.index, options.blocks.value_or(0), progress);
    }
    return device.platform == Platform::Cpu ? runOnCpu(job, threadsOf(options), progress)
                                            : runOnReference(job, progress);
}

/** A device's failure is a finding like any other: the remaining devices are still tested. */
Run test(const Options& options, const Cuda& cuda, const Device& device, const Console& console) {
    try {
        const Result result = compute(options, cuda, device, console);
        return {device, result, findMismatches(*options.problem, options.absoluteSums, result.tally)};
    } catch (const UsageError&) {
        throw;
    } catch (const std::exception& error) {
        return {device, std::nullopt, {error.what()}};
    }
}

void announce(std::ostream& out, const Options& options, const Device& device) {
    out << "\nRunning class " << options.problem->name << " on " << labelOf(device) << " (" << device.name;
    if (device.platform == Platform::Cpu) {
        out << ", " << threadsOf(options) << (threadsOf(options) == 1 ? " thread" : " threads");
    }
    out << (options.platform ? ")" : "), the best platform present") << '\n' << std::flush;
}

bool testDevices(const Options& options, const Cuda& cuda, const Console& console) {
    const std::vector<Device> devices = chooseDevices(options, cuda);
    if (options.threads.value_or(1) > 1 && devices.front().platform != Platform::Cpu) {
        complain(console, "warning: --threads affects only the CPU platform");
    }
    if (!options.json) {
        printDevices(console.out, cuda);
    } else if (!options.platform && cuda.devices.empty()) {
        complain(console, "using CPU, since CUDA is unavailable: " + cuda.whyNot);
    }

    std::vector<Run> runs;
    bool verified = true;
    for (const Device& device : devices) {
        if (!options.json) {
            announce(console.out, options, device);
        }
        const Run& run = runs.emplace_back(test(options, cuda, device, console));
        if (!options.json && run.result) {
            printResult(console.out, options, *run.result, run.failures.empty());
        }
        for (const std::string& failure : run.failures) {
            complain(console, labelOf(device) + " failed: " + failure);
            verified = false;
        }
    }
    if (options.json) {
        console.out << runsAsJson(options, cuda, runs) << '\n';
    }
    return verified;
}

bool act(const Options& options, const std::function<Cuda()>& connectCuda, const Console& console) {
    switch (options.action) {
        case Options::Action::Run:
            return testDevices(options, connectCuda(), console);
        case Options::Action::ListDevices:
            if (options.json) {
                console.out << devicesAsJson(connectCuda()) << '\n';
            } else {
                printDevices(console.out, connectCuda());
            }
            break;
        case Options::Action::Help:
            console.out << helpText();
            break;
        case Options::Action::Version:
            console.out << "potmap-ep " << POTMAP_EP_VERSION << '\n';
            break;
    }
    return true;
}

}  // namespace

int runProgram(const std::vector<std::string>& arguments, const std::function<Cuda()>& connectCuda,
               const Console& console) {
    try {
        const bool succeeded = act(parseOptions(arguments), connectCuda, console);
        if (!console.out.flush()) {
            throw std::runtime_error("cannot write to standard output");
        }
        return succeeded ? 0 : 1;
    } catch (const UsageError& error) {
        complain(console, error.what());
        return 2;
    } catch (const std::exception& error) {
        complain(console, error.what());
        return 1;
    }
}

}  // namespace PotMap::EP
