<?xml version="1.0" ?>
<Force algorithm="0" boundary="0" cutoff="1.2" dielectric="78.5" errorTolerance=".001" exclusionRadius="0" forceGroup="0" gridPadding=".5" gridSpacing=".05" metadata="{%22study%22:%22surface%22,%22found%22:{%22Molecule%22:%221 NA (1 atom)%22},%22atoms%22:{%22names%22:[%22NA%22],%22elements%22:[%22Na%22],%22residue_indices%22:[0],%22radii%22:[0.18],%22residues%22:[[%22NA%22,%221%22,%22A%22]]},%22positions%22:[[0.0,0.0,0.0]],%22fitted%22:%22the centroid%22,%22ions%22:[],%22salt%22:0.0,%22temperature%22:300.0,%22method%22:%22auto%22,%22why_screened%22:%22the system holds no water%22,%22version%22:1}" name="CutoffPotentialMap" range="1" sampleInterval="100" samplesPerBlock="-2" smearing=".1" type="CutoffPotentialMap" version="2">
	<Grid nx="9" ny="9" nz="9">
		<Origin x="-.6" y="-.6" z="-.6"/>
		<Spacing x=".15" y=".15" z=".15"/>
	</Grid>
	<Sources>
		<Particle index="0"/>
	</Sources>
	<Centering axes="xyz">
		<Particle index="0"/>
	</Centering>
	<CenteringTarget x="0" y="0" z="0"/>
</Force>
