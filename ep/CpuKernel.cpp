// Highway compiles this file once for each instruction set.

#include "CpuKernel.h"

#include "Generator.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "CpuKernel.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace PotMap::EP::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, 8>;
using Words = hn::RebindToUnsigned<Doubles>;

constexpr std::size_t MaxLanes = hn::MaxLanes(Doubles());

/** A lane packs all its counters into one word, so a round has no more vectors than a counter can count. */
constexpr int CounterBits = 6;
constexpr std::size_t VectorsPerRound = 32;
static_assert(Annuli * CounterBits <= 64 && VectorsPerRound < 1 << CounterBits);
static_assert(StreamsPerBatch % (VectorsPerRound * MaxLanes) == 0);

/** A round goes through short loops, one after another, since a processor overlaps their iterations well. */
struct Round {
    using Column = std::array<double, (VectorsPerRound + 1) * MaxLanes>;
    HWY_ALIGN Column x;
    HWY_ALIGN Column y;
    HWY_ALIGN Column t;
    HWY_ALIGN Column factor;
    std::size_t size;  ///< The pairs inside the unit circle.
};

/** One coordinate of a batch's streams. */
struct Streams {
    HWY_ALIGN std::array<std::uint64_t, StreamsPerBatch> states;
    HWY_ALIGN std::array<std::uint64_t, StreamsPerBatch> increments;

    explicit Streams(std::uint64_t state) {
        for (std::size_t i = 0; i < StreamsPerBatch; i++, state *= Generator::Multiplier * Generator::Multiplier) {
            states[i] = state;
            increments[i] = state * Generator::StepFactor;
        }
    }
};

/** Steps a vector of streams. Few processors convert 64-bit integers, so a state becomes a number in [2, 4). */
HWY_INLINE hn::Vec<Doubles> nextCoordinates(Streams& streams, std::size_t first) {
    const Words w;
    const auto three = hn::Set(Doubles(), 3.0);
    const auto state = hn::Load(w, &streams.states[first]);
    hn::Store(hn::Add(state, hn::Load(w, &streams.increments[first])), w, &streams.states[first]);
    return hn::Sub(hn::Xor(hn::BitCast(Doubles(), hn::ShiftRight<12>(state)), three), three);
}

HWY_INLINE void generate(Streams& xs, Streams& ys, std::size_t first, Round& round) {
    const Doubles d;
    std::size_t size = 0;
    for (std::size_t vector = 0; vector < VectorsPerRound; vector++) {
        const auto x = nextCoordinates(xs, first + vector * hn::Lanes(d));
        const auto y = nextCoordinates(ys, first + vector * hn::Lanes(d));
        const auto inside = hn::Le(hn::MulAdd(x, x, hn::Mul(y, y)), hn::Set(d, 1.0));
        hn::StoreU(hn::Compress(x, inside), d, &round.x[size]);
        hn::StoreU(hn::Compress(y, inside), d, &round.y[size]);
        size += hn::CountTrue(d, inside);
    }
    // The point (1, 0), whose deviates are zero, fills the last vector.
    hn::StoreU(hn::Set(d, 1.0), d, &round.x[size]);
    hn::StoreU(hn::Zero(d), d, &round.y[size]);
    round.size = size;
}

/** The roots trail the logarithms by a few vectors: the divider then works while the other units do. */
HWY_INLINE void transform(Round& round) {
    const Doubles d;
    const std::size_t lag = 4 * hn::Lanes(d);
    for (std::size_t i = 0; i < round.size + lag; i += hn::Lanes(d)) {
        if (i < round.size) {
            const auto x = hn::Load(d, &round.x[i]);
            const auto y = hn::Load(d, &round.y[i]);
            const auto t = hn::MulAdd(x, x, hn::Mul(y, y));
            hn::Store(t, d, &round.t[i]);
            hn::Store(hn::Mul(hn::Set(d, -2.0), hn::Log(d, t)), d, &round.factor[i]);
        }
        if (i >= lag) {
            double* factor = &round.factor[i - lag];
            hn::Store(hn::Sqrt(hn::Div(hn::Load(d, factor), hn::Load(d, &round.t[i - lag]))), d, factor);
        }
    }
}

HWY_INLINE void addRound(const Round& round, bool absoluteSums, Tally& tally) {
    const Doubles d;
    const Words w;
    const auto clearedBits = hn::Set(d, absoluteSums ? -0.0 : 0.0);
    auto sumX = hn::Zero(d);
    auto sumY = hn::Zero(d);
    auto counters = hn::Zero(w);
    std::size_t i = 0;
    for (; i < round.size; i += hn::Lanes(d)) {
        const auto factor = hn::Load(d, &round.factor[i]);
        const auto x = hn::Mul(hn::Load(d, &round.x[i]), factor);
        const auto y = hn::Mul(hn::Load(d, &round.y[i]), factor);
        sumX = hn::Add(sumX, hn::AndNot(clearedBits, x));
        sumY = hn::Add(sumY, hn::AndNot(clearedBits, y));
        // Adding 2^52 leaves a whole number in the low bits.
        const auto annulus = hn::Floor(hn::Max(hn::Abs(x), hn::Abs(y)));
        const auto place = hn::BitCast(w, hn::MulAdd(annulus, hn::Set(d, CounterBits), hn::Set(d, 0x1p52)));
        counters = hn::Add(counters, hn::Shl(hn::Set(w, 1), hn::And(place, hn::Set(w, 63))));
    }
    tally.sumX += hn::ReduceSum(d, sumX);
    tally.sumY += hn::ReduceSum(d, sumY);

    // Taking every other counter leaves each of them room for the sum over the lanes.
    constexpr std::uint64_t EvenCounters = 0x03f03f03f03f03f;
    for (int parity = 0; parity < 2; parity++, counters = hn::ShiftRight<CounterBits>(counters)) {
        const std::uint64_t sums = hn::ReduceSum(w, hn::And(counters, hn::Set(w, EvenCounters)));
        for (int annulus = 0; annulus < Annuli; annulus += 2) {
            tally.counts[annulus + parity] += (sums >> (annulus * CounterBits)) % (1 << 2 * CounterBits);
        }
    }
    tally.counts[0] -= i - round.size;  // The filling.
}

Tally tallyStreams(const Job& job, std::uint64_t firstStream) {
    Streams xs(Generator::firstState(firstStream));
    Streams ys(Generator::firstState(firstStream) * Generator::Multiplier);
    Round round;
    Tally tally;
    for (std::uint64_t step = 0; step < Generator::stepsFor(job.log2Pairs); step++) {
        for (std::size_t first = 0; first < StreamsPerBatch; first += VectorsPerRound * hn::Lanes(Doubles())) {
            generate(xs, ys, first, round);
            transform(round);
            addRound(round, job.absoluteSums, tally);
        }
    }
    return tally;
}

const char* targetName() {
    return hwy::TargetName(HWY_TARGET);
}

}  // namespace PotMap::EP::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace PotMap::EP {

HWY_EXPORT(tallyStreams);
HWY_EXPORT(targetName);

Tally tallyBatch(const Job& job, std::uint64_t firstStream) {
    return HWY_DYNAMIC_DISPATCH(tallyStreams)(job, firstStream);
}

std::string cpuInstructionSet() {
    return HWY_DYNAMIC_DISPATCH(targetName)();
}

}  // namespace PotMap::EP
#endif
