// Averages the potential around a vibrating pair of ions, and prints it along a line beside them.

#include <iostream>
#include <string>

#include "openmm/HarmonicBondForce.h"
#include "openmm/Platform.h"
#include "openmm/System.h"
#include "openmm/VerletIntegrator.h"
#include "potmap/CutoffPotentialMap.h"

using OpenMM::Vec3;

void loadPlugins() {
    OpenMM::Platform::loadPluginsFromDirectory(OPENMM_PLUGIN_DIR);
    if (std::string(POTMAP_PLUGIN_DIR) != OPENMM_PLUGIN_DIR) {
        OpenMM::Platform::loadPluginsFromDirectory(POTMAP_PLUGIN_DIR);
    }
}

void simulate() {
    OpenMM::System system;
    system.addParticle(23.0);
    system.addParticle(35.5);
    auto* bond = new OpenMM::HarmonicBondForce();
    bond->addBond(0, 1, 0.24, 1e4);
    system.addForce(bond);

    auto* potential = new PotMap::CutoffPotentialMap();
    potential->setCharges({1, -1});
    potential->setGrid(Vec3(-0.5, 0.3, 0), Vec3(0.25, 0.25, 0.25), 5, 1, 1);
    potential->setSampleInterval(10);
    system.addForce(potential);  // The System owns it now.

    OpenMM::VerletIntegrator integrator(0.001);
    OpenMM::Context context(system, integrator, OpenMM::Platform::getPlatformByName("CPU"));
    context.setPositions({Vec3(-0.125, 0, 0), Vec3(0.125, 0, 0)});
    integrator.step(1000);

    const PotMap::PotentialMap map = potential->getMap(context);
    for (const std::string& warning : map.warnings) {
        std::cerr << "warning: " << warning << '\n';
    }
    std::cout << map.numSamples << " samples on " << potential->getBackend(context) << "; x in nm, V in kJ/mol/e\n";
    for (int x = 0; x < map.grid.size[0]; x++) {
        std::cout << map.grid.origin[0] + x * map.grid.spacing[0] << '\t' << map.value(x, 0, 0) << '\n';
    }
}

int main() {
    try {
        loadPlugins();
        simulate();
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
