#include "Options.h"

#include <getopt.h>
#include <strings.h>

#include <charconv>
#include <limits>

namespace PotMap::EP {
namespace {

constexpr std::array<option, 10> LongOptions{{
    {"platform", required_argument, nullptr, 'p'},
    {"device", required_argument, nullptr, 'd'},
    {"threads", required_argument, nullptr, 't'},
    {"blocks", required_argument, nullptr, 'b'},
    {"absolute-sums", no_argument, nullptr, 'a'},
    {"json", no_argument, nullptr, 'j'},
    {"list-devices", no_argument, nullptr, 'l'},
    {"version", no_argument, nullptr, 'v'},
    {"help", no_argument, nullptr, 'h'},
    {},
}};

Platform parsePlatform(const std::string& name) {
    for (const Platform platform : {Platform::Cuda, Platform::Cpu, Platform::Reference}) {
        if (strcasecmp(name.c_str(), nameOf(platform)) == 0) {
            return platform;
        }
    }
    throw UsageError("unknown platform '" + name + "'; choose from CUDA, CPU, Reference");
}

int parseCount(const std::string& what, const std::string& text, int maximum, const std::string& maximumInWords) {
    if (const auto count = parseNumber(text, 1, maximum)) {
        return *count;
    }
    throw UsageError("bad " + what + " count '" + text + "'; choose a whole number from 1 to " + maximumInWords);
}

std::string optionNames() {
    std::string names;
    for (const option& entry : LongOptions) {
        if (entry.name != nullptr) {
            names += std::string(names.empty() ? "--" : ", --") + entry.name;
        }
    }
    return names;
}

/** An option that only one platform has selects that platform. */
void implyPlatform(Options& options) {
    if (options.device || options.blocks) {
        if (options.platform.value_or(Platform::Cuda) != Platform::Cuda) {
            throw UsageError("--device and --blocks are for GPUs; leave them out, or choose --platform CUDA");
        }
        options.platform = Platform::Cuda;
    } else if (options.threads && !options.platform) {
        options.platform = Platform::Cpu;
    }
}

}  // namespace

const char* nameOf(Platform platform) {
    constexpr std::array<const char*, 3> Names{"CUDA", "CPU", "Reference"};
    return Names.at(static_cast<int>(platform));
}

std::optional<int> parseNumber(const std::string& text, int minimum, int maximum) {
    int value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end || value < minimum || value > maximum) {
        return std::nullopt;
    }
    return value;
}

Options parseOptions(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "potmap-ep");
    const int argc = static_cast<int>(arguments.size());
    std::vector<char*> argv(argc + 1);
    for (int i = 0; i < argc; i++) {
        argv[i] = arguments[i].data();
    }

    Options options;
    std::vector<std::string> classes;
    optind = 0;  // Makes getopt start afresh.
    while (true) {
        const int current = std::max(optind, 1);
        // "-" keeps the arguments in order, and ":" leaves the messages to us.
        const int key = getopt_long(argc, argv.data(), "-:h", LongOptions.data(), nullptr);
        if (key == -1) {
            break;
        }
        switch (key) {
            case 1:
                classes.emplace_back(optarg);
                break;
            case 'p':
                options.platform = parsePlatform(optarg);
                break;
            case 'd':
                options.device = optarg;
                break;
            case 't':
                options.threads = parseCount("thread", optarg, MaxThreads, std::to_string(MaxThreads));
                break;
            case 'b':
                options.blocks = parseCount("block", optarg, std::numeric_limits<int>::max(), "the GPU's limit");
                break;
            case 'a':
                options.absoluteSums = true;
                break;
            case 'j':
                options.json = true;
                break;
            case 'l':
                options.action = Options::Action::ListDevices;
                break;
            case 'v':
                options.action = Options::Action::Version;
                return options;
            case 'h':
                options.action = Options::Action::Help;
                return options;
            case ':':
                throw UsageError(arguments[current] + " needs a value; see --help");
            default:
                throw UsageError("unknown option '" + arguments[current] + "'; choose from " + optionNames());
        }
    }
    classes.insert(classes.end(), arguments.begin() + optind, arguments.end());  // Those after "--".
    for (const std::string& name : classes) {
        options.problem = &findClass(name.c_str());
    }
    if (classes.size() > 1) {
        throw UsageError("one class at a time; choose '" + classes[0] + "' or '" + classes[1] + "'");
    }
    implyPlatform(options);
    return options;
}

const char* helpText() {
    return R"(usage: potmap-ep [CLASS] [--platform CUDA|CPU|Reference] [--device N|all] [--threads N] [--json]

Runs the NAS EP benchmark and verifies it, to show whether this machine computes correctly, and how fast.

  CLASS            S, W, A (default), B, C, D or E, for 2^24, 2^25, 2^28, 2^30, 2^32, 2^36 or 2^40 pairs;
                   SPEC's test, train and ref are W, C and D
  --platform P     CUDA, CPU or Reference (default: CUDA if there is a GPU, else CPU)
  --device N|all   the GPU to test (default: 0), or each in turn; implies CUDA
  --blocks N       thread blocks on the GPU (default: enough to fill it); implies CUDA
  --threads N      threads on the CPU (default: one per processor); implies CPU if no platform is named
  --absolute-sums  sum |X| and |Y|, as NPB 3.4.2 does
  --json           print one JSON object
  --list-devices   list the devices and stop
  --version        print the version and stop
  -h, --help       print this text and stop

Exit code: 0 verified, 1 failed, 2 bad arguments.
)";
}

}  // namespace PotMap::EP
