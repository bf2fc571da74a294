// Conjugate gradients with one multigrid V-cycle as the preconditioner, and Newton's method around them.

#include "potmap/core/poisson/Solver.h"

#include <algorithm>
#include <stdexcept>

#include "potmap/core/Text.h"

namespace PotMap {
namespace {

using Poisson::Step;

constexpr int MaxIterations = PoissonBackend::NumSums / 2;
/** A device must wait whenever the progress is read, so that is not done before the solver can have converged. */
constexpr int FirstLinearRound = 6, FirstNonlinearRounds = 3;
/** The iterations in one step of Newton's method. With more, they refine an equation that is about to change. */
constexpr int NonlinearRound = 2;

class Solver {
public:
    Solver(PoissonBackend& backend, const PoissonPlan& plan)
        : backend(backend), numLevels(static_cast<int>(plan.levels.size())), isLinear(plan.constants.isLinear != 0) {}

    void setUp(const PlacedAtoms& atoms) {
        backend.markSurface(atoms);
        add(MAKE_MEDIA, 0, BOTH_COLORS);
        for (int level = 1; level < numLevels; level++)
            add(COARSEN_MEDIA, level, BOTH_COLORS);
        submit();
        backend.placeSources(atoms);
    }

    /** Set up the linear equation that the solution so far calls for, and let conjugate gradients begin on it. */
    void restart() {
        if (!isLinear) {
            if (numIterations > 0)
                add(SOLVE_BLACK, 0, BLACK);
            add(LINEARIZE, 0, BOTH_COLORS);
            for (int level = 1; level < numLevels; level++)
                add(COARSEN_SLOPES, level, BOTH_COLORS);
        }
        add(SOLVE_BLACK, 0, BLACK);
        add(BEGIN, 0, RED);
        firstIteration = numIterations;
    }

    void iterate(int count) {
        for (int i = 0; i < count; i++, numIterations++) {
            // Each iteration has two sums: the residual times z, and the direction times the operator times itself.
            const int progress = 2 * numIterations;
            const int curvature = progress + 1;
            precondition(progress);
            add(TURN, 0, RED, progress, numIterations > firstIteration ? progress - 2 : NO_SUM);
            add(ELIMINATE, 0, BLACK);
            add(APPLY, 0, RED, curvature);
            add(ADVANCE, 0, RED, progress, curvature);
        }
    }

    /** Throws if no more iterations may follow. */
    bool hasConverged(double tolerance) {
        submit();
        // An iteration's first sum is about the energy of the error that it began with. Its share of the first one's
        // is about the square of the relative error that the iteration leaves outside the molecule.
        const std::vector<double> sums = backend.readSums();
        const double error = sums[2 * static_cast<std::size_t>(isLinear ? numIterations - 1 : firstIteration)];
        const bool isFinite = std::all_of(sums.begin(), sums.end(), [](double sum) { return std::isfinite(sum); });
        if (isFinite && error <= tolerance * tolerance * sums[0])
            return true;
        if (!isFinite || numIterations + NonlinearRound > MaxIterations)
            throw std::runtime_error(text("the Poisson-Boltzmann solver did not converge in ", numIterations,
                                          " iterations, so the sample was left out; check the charges and the radii, "
                                          "or solve the linear equation"));
        return false;
    }

    void finish() {
        add(SOLVE_BLACK, 0, BLACK);
        submit();
    }

private:
    void add(int operation, int level, int color, int sum = NO_SUM, int otherSum = NO_SUM) {
        steps.push_back({operation, level, color, sum, otherSum});
    }

    void submit() {
        backend.run(steps);
        steps.clear();
    }

    /** BEGIN or ADVANCE has relaxed the red nodes. The black ones have no right side, and need no sweep of their own.
     */
    void precondition(int sum) {
        add(FIND_RESIDUAL, 0, BLACK);
        correctFrom(1);
        add(PROLONG, 0, BLACK);
        add(RELAX, 0, RED, sum);
    }

    /** The V-cycle. Restriction relaxes the red nodes too. */
    void correctFrom(int level) {
        add(RESTRICT_RESIDUAL, level, BOTH_COLORS);
        add(RELAX, level, BLACK);
        if (level + 1 == numLevels)
            return;
        add(FIND_RESIDUAL, level, RED);
        correctFrom(level + 1);
        add(PROLONG, level, RED);
        add(RELAX, level, BLACK);
        add(RELAX, level, RED);
    }

    PoissonBackend& backend;
    int numLevels;
    bool isLinear;
    std::vector<Step> steps;
    /** The iteration at which conjugate gradients last began. */
    int firstIteration = 0;
    int numIterations = 0;
};

}  // namespace

void solvePoisson(PoissonBackend& backend, const PoissonPlan& plan, const PlacedAtoms& atoms, double tolerance) {
    Solver solver(backend, plan);
    solver.setUp(atoms);
    if (plan.constants.isLinear != 0) {
        solver.restart();
        solver.iterate(FirstLinearRound);
        while (!solver.hasConverged(tolerance))
            solver.iterate(1);
    } else {
        for (int round = 0; round < FirstNonlinearRounds || !solver.hasConverged(tolerance); round++) {
            solver.restart();
            solver.iterate(NonlinearRound);
        }
    }
    solver.finish();
}

}  // namespace PotMap
