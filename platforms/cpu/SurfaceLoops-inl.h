// The loops that find a molecule's surface. PoissonLoops.cpp includes this once for each instruction set.

void findExposed(const Poisson::Core& core, const Spiral& spiral, const Poisson::Atom& atom,
                 const std::vector<Poisson::Atom>& others, std::vector<Poisson::Atom>& points) {
    const int count = Poisson::countPoints(&core, atom.radius);
    const float radius = atom.radius + core.probeRadius;
    const float* center = atom.position;
    for (int first = 0; first < count; first += NumLanes) {
        const Vector index = hn::Iota(floats, first);
        const Vector height = all(1) - (index + index + all(1)) / all(static_cast<float>(count));
        const Vector ring = all(radius) * hn::Sqrt(hn::Max(all(1) - height * height, all(0)));
        const Vector x = hn::MulAdd(ring, load(&spiral.cosines[first]), all(center[0]));
        const Vector y = hn::MulAdd(ring, load(&spiral.sines[first]), all(center[1]));
        const Vector z = hn::MulAdd(all(radius), height, all(center[2]));
        auto isExposed = hn::FirstN(floats, count - first);
        for (const Poisson::Atom& other : others) {
            const float* at = other.position;
            const float reach = other.radius + core.probeRadius - BURIAL_SLACK;
            const Vector dx = x - all(at[0]), dy = y - all(at[1]), dz = z - all(at[2]);
            isExposed = hn::And(isExposed, hn::MulAdd(dx, dx, hn::MulAdd(dy, dy, dz * dz)) >= all(reach * reach));
            if (hn::AllFalse(floats, isExposed))
                break;
        }
        if (hn::AllFalse(floats, isExposed))
            continue;
        std::array<float, NumLanes> xs, ys, zs;
        const std::size_t numExposed = hn::CompressStore(x, isExposed, floats, xs.data());
        hn::CompressStore(y, isExposed, floats, ys.data());
        hn::CompressStore(z, isExposed, floats, zs.data());
        for (std::size_t i = 0; i < numExposed; i++)
            points.push_back({{xs[i], ys[i], zs[i]}, 0});
    }
}

/** Whole vectors are marked, so a row's marks go on beyond the cube. They are right there too, or change nothing. */
template <bool IsGap>
HWY_INLINE void markRows(const Poisson::Core& core, const Poisson::Level& level, const Poisson::Cube& cube,
                         const Poisson::Atom& sphere, float* marks) {
    const float reach = Poisson::reachOf(&core, &sphere, IsGap);
    const std::ptrdiff_t rowLength = Poisson::markIndex(&level, 0, 1, 0);
    for (int z = cube.first[2]; z < cube.first[2] + cube.count[2]; z += NumLanes) {
        const Vector dz = hn::Iota(floats, z) * all(core.spacing[2]) - all(sphere.position[2]);
        const Vector dz2 = dz * dz;
        for (int x = cube.first[0]; x < cube.first[0] + cube.count[0]; x++) {
            const float dx = static_cast<float>(x) * core.spacing[0] - sphere.position[0];
            float* row =
                marks + Poisson::markIndex(&level, core.first[0] + x, core.first[1] + cube.first[1], core.first[2] + z);
            for (int y = cube.first[1]; y < cube.first[1] + cube.count[1]; y++, row += rowLength) {
                const float dy = static_cast<float>(y) * core.spacing[1] - sphere.position[1];
                const Vector r2 = dz2 + all(dx * dx + dy * dy);
                if constexpr (IsGap) {
                    store(hn::Min(load(row), r2), row);
                } else if (dx * dx + dy * dy < reach * reach) {
                    const Vector clearance = hn::Max(hn::Sqrt(r2) + all(core.band - sphere.radius), all(0));
                    store(hn::IfThenElse(r2 < all(reach * reach), hn::Min(load(row), clearance), load(row)), row);
                }
            }
        }
    }
}

void markCube(const Poisson::Core& core, const Poisson::Level& level, const Poisson::Cube& cube,
              const Poisson::Atom& sphere, bool isGap, float* marks) {
    if (isGap)
        markRows<true>(core, level, cube, sphere, marks);
    else
        markRows<false>(core, level, cube, sphere, marks);
}

/** Only a vector of nodes near the surface takes the portable code. */
void makeMedia(const PlaneTask& task, const Poisson::Core& core) {
    const Poisson::Lattice& lattice = task.lattice;
    const Poisson::Level& level = task.levels.own;
    const Vector far = all(Poisson::clearanceReach(&core) + core.band);
    const Vector enclosed = all(core.band + std::min(core.probeRadius, core.ionRadius - core.band / 2));
    const Vector deep = all(Poisson::farthestMark(&core, true));
    for (int y = 1; y + 1 < level.size[1]; y++)
        for (int first = 1; first + 1 < level.size[2]; first += NumLanes) {
            const int mark = Poisson::markIndex(&level, task.x, y, first);
            const Vector clearance = load(lattice.values + mark);
            const bool isSolvent = hn::AllTrue(floats, clearance >= far);
            const bool isSolute =
                core.probeRadius > 0 &&
                hn::AllTrue(floats, hn::And(clearance < enclosed, load(lattice.residuals + mark) >= deep));
            for (int z = first; z < std::min(first + NumLanes, level.size[2] - 1); z++) {
                const Poisson::Node node = Poisson::nodeAt(&level, task.x, y, z);
                lattice.media[Poisson::startOf(&level, node.color) + node.place] =
                    isSolvent  ? 0
                    : isSolute ? ~0U
                               : Poisson::findMedium(&lattice, &core, &level, node);
            }
        }
}
