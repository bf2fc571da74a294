#pragma once

#include <optional>
#include <vector>

#include "potmap/internal/Collector.h"
#include "potmap/internal/ProbeKernel.h"
#include "probes/ProbeHistory.h"

namespace PotMap {

/** One Context's readings for one FieldProbes. */
class ProbeCollector : public Collector {
public:
    /** The settings must be valid for the System. */
    ProbeCollector(OpenMM::ContextImpl& context, ProbeSettings settings);

    std::string getBackend() override { return kernel().getBackend(); }
    Description describe() const override;
    std::int64_t countSamples() override;
    double sumWeights() override;
    Record save() override;
    void restore(Record state) override;
    void reset() override;

    /** The record of ProbeReadings. */
    Record read();
    /** Its part that describes the probes and holds the series, from this sample on. */
    Record readSeries(std::int64_t first);
    void discardSeries(std::int64_t end);

private:
    bool addPositions(const Vector3& field, bool report, double weight) override;

    ProbeKernel& kernel() { return handle.getAs<ProbeKernel>(); }

    /** Discard the readings, and keep the layout. */
    void clear();
    /** Have the kernel hold the sums, which is put off until they are needed. */
    void allocate();
    void prepareSample(const Box& box);
    /** Throw unless the readings can hold the applied field, which may have appeared since they began. */
    void checkField();
    void makeRoomInSeries();
    /** End the kernel's batch, and move the one before into the history. */
    void send();
    void receive();
    /** Move every sample into the history. */
    void settle();
    std::vector<double> getBlock(int block);

    ProbeSettings settings;
    ProbeLayout layout;
    OpenMM::Kernel handle;
    std::optional<ProbePlan> plan;
    ProbeHistory history;
    /** The samples of the kernel's open batch, and of the one that is on its way. */
    std::vector<ProbeHistory::Attempt> pending, sent;
    /** 0 while the kernel holds no sums. They are then `restoredBlocks`, or zero. */
    std::size_t batchSize = 0;
    std::vector<std::vector<double>> restoredBlocks;
    std::int64_t chargeVersion = 0;
    double largestNetCharge = 0;
};

}  // namespace PotMap
