<?xml version="1.0" ?>
<Force algorithm="0" boundary="0" cutoff="1.2" errorTolerance=".001" exclusionRadius="0" fillsInterior="1" forceGroup="0" gridPadding=".5" gridSpacing=".05" name="CutoffPotentialMap" range="0" sampleInterval="100" samplesPerBlock="0" smearing="0" solveInterval="250" solverFallback="1" solverSpacing=".06" study="{%22study%22:%22surface%22}" type="CutoffPotentialMap" version="3">
	<AppliedField x="1" y="-2" z="3"/>
	<PoissonBoltzmann ion_radius=".1" linear="1" probe_radius=".15" salt=".05" solute_dielectric="4" solvent_dielectric="80" temperature="310">
		<Particle radius=".1"/>
		<Particle radius="0"/>
		<Particle radius=".2"/>
		<Particle radius=".3"/>
	</PoissonBoltzmann>
	<Group name="all" quantities="8">
		<Particle index="0"/>
		<Particle index="1"/>
	</Group>
</Force>
