#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "potmap/core/Sources.h"
#include "potmap/core/multipoles/Multipole.h"

namespace PotMap {

class PointCells;
class Waves;

/** The potential and field of multipoles and Gaussian charges at some points, with no mesh. */
class MultipoleField {
public:
    struct Request {
        /** For the full range or a density. */
        PairKernel kernel;
        Frame frame;
        bool periodic;
        /** The relative error allowed. */
        double accuracy;
        /** About how many calls of sum() will share out the sources. */
        std::size_t numParts = 1;
    };

    /** Positions are in the frame's coordinates. Both lists must outlive this. */
    MultipoleField(const Request& request, const std::vector<Multipole>& sources, const std::vector<Vector3>& points);
    MultipoleField(const MultipoleField&) = delete;
    MultipoleField& operator=(const MultipoleField&) = delete;
    ~MultipoleField();

    /** At each point, what the sources from `first` up to `end` and their images give. Threads may call it at once. */
    std::vector<PointReading> sum(std::size_t first, std::size_t end) const;

private:
    void addNear(const Multipole& source, std::vector<PointReading>& readings) const;

    Request request;
    const std::vector<Multipole>& sources;
    const std::vector<Vector3>& points;
    /** What the waves carry. */
    PairKernel wide;
    /** Of the pairs, in nm. Without cells they have no end. */
    double reach = 0;
    std::unique_ptr<PointCells> cells;
    std::optional<ImageFinder> images;
    std::unique_ptr<Waves> emptyWaves;
};

}  // namespace PotMap
