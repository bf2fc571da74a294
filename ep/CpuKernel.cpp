// Highway compiles this file once for each instruction set.

#include "CpuKernel.h"

#include <algorithm>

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

/** A word packs all the counters, CounterBits each, and is emptied after every round of steps. */
constexpr int CounterBits = 6;
constexpr std::uint64_t StepsPerRound = (1 << CounterBits) - 1;

/** A state's leading bits become the fraction of a number in [2, 4), since few processors convert 64-bit integers. */
HWY_INLINE hn::Vec<Doubles> coordinate(hn::Vec<Words> state) {
    const auto bits = hn::Xor(hn::ShiftRight<12>(state), hn::BitCast(Words(), hn::Set(Doubles(), 3.0)));
    return hn::Sub(hn::BitCast(Doubles(), bits), hn::Set(Doubles(), 3.0));
}

Tally tallyStreams(const Job& job, std::uint64_t firstStream) {
    const Doubles d;
    const Words w;
    const std::size_t lanes = hn::Lanes(d);
    const std::uint64_t steps = (1ULL << job.log2Pairs) / Generator::Streams;
    const auto one = hn::Set(d, 1.0);
    const auto clearedBits = hn::Set(d, job.absoluteSums ? -0.0 : 0.0);

    HWY_ALIGN std::array<std::uint64_t, StreamsPerBatch> firstStates;
    firstStates[0] = Generator::firstState(firstStream);
    for (std::size_t i = 1; i < StreamsPerBatch; i++) {
        firstStates[i] = firstStates[i - 1] * (Generator::Multiplier * Generator::Multiplier);
    }

    auto sumX = hn::Zero(d);
    auto sumY = hn::Zero(d);
    HWY_ALIGN std::array<std::uint64_t, Annuli * hn::MaxLanes(w)> laneCounts{};
    for (std::size_t stream = 0; stream < StreamsPerBatch; stream += lanes) {
        auto stateX = hn::Load(w, &firstStates[stream]);
        auto stateY = hn::Mul(stateX, hn::Set(w, Generator::Multiplier));
        const auto incrementX = hn::Mul(stateX, hn::Set(w, Generator::StepFactor));
        const auto incrementY = hn::Mul(stateY, hn::Set(w, Generator::StepFactor));
        for (std::uint64_t step = 0; step < steps; step += StepsPerRound) {
            auto counters = hn::Zero(w);
            for (std::uint64_t left = std::min(StepsPerRound, steps - step); left > 0; left--) {
                const auto x = coordinate(stateX);
                const auto y = coordinate(stateY);
                stateX = hn::Add(stateX, incrementX);
                stateY = hn::Add(stateY, incrementY);
                const auto squaredRadius = hn::MulAdd(x, x, hn::Mul(y, y));
                const auto t = hn::Min(squaredRadius, one);  // A rejected pair gets deviates of zero.
                const auto factor = hn::Sqrt(hn::Div(hn::Mul(hn::Set(d, -2.0), hn::Log(d, t)), t));
                const auto deviateX = hn::Mul(x, factor);
                const auto deviateY = hn::Mul(y, factor);
                sumX = hn::Add(sumX, hn::AndNot(clearedBits, deviateX));
                sumY = hn::Add(sumY, hn::AndNot(clearedBits, deviateY));

                // Adding 2^52 leaves a whole number in the low bits.
                const auto annulus = hn::Floor(hn::Max(hn::Abs(deviateX), hn::Abs(deviateY)));
                const auto place = hn::MulAdd(annulus, hn::Set(d, CounterBits), hn::Set(d, 0x1p52));
                const auto accepted = hn::IfThenElseZero(hn::RebindMask(w, hn::Le(squaredRadius, one)), hn::Set(w, 1));
                counters = hn::Add(counters, hn::Shl(accepted, hn::And(hn::BitCast(w, place), hn::Set(w, 63))));
            }
            for (int annulus = 0; annulus < Annuli; annulus++) {
                std::uint64_t* counts = &laneCounts[annulus * lanes];
                hn::Store(hn::Add(hn::Load(w, counts), hn::And(counters, hn::Set(w, (1 << CounterBits) - 1))), w,
                          counts);
                counters = hn::ShiftRight<CounterBits>(counters);
            }
        }
    }

    Tally tally{hn::ReduceSum(d, sumX), hn::ReduceSum(d, sumY)};
    for (int annulus = 0; annulus < Annuli; annulus++) {
        tally.counts[annulus] = hn::ReduceSum(w, hn::Load(w, &laneCounts[annulus * lanes]));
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
