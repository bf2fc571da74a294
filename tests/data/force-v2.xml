<?xml version="1.0" ?>
<Force algorithm="2" boundary="2" cutoff="1.1" debyeLength=".8" dielectric="78.5" errorTolerance=".002" exclusionRadius=".09" forceGroup="7" gridPadding=".3" gridSpacing=".07" maxBlocks="16" metadata="{%22name%22: %22%C3%85 %26 %3C100%2541%3E%22}%0A%09%01" name="membrane &lt;potential&gt;" planeAxis="1" range="1" sampleInterval="25" samplesPerBlock="-2" smearing=".15" type="CutoffPotentialMap" version="2">
	<GridCenter x="1" y="2" z="3"/>
	<GridSize nx="4" ny="5" nz="6"/>
	<Grid nx="7" ny="8" nz="9">
		<Origin x="-1" y="-2" z="-3"/>
		<Spacing x=".1" y=".2" z=".3"/>
	</Grid>
	<Charges>
		<Particle q=".3333333333333333"/>
		<Particle q="-1"/>
		<Particle q="0"/>
		<Particle q="2"/>
	</Charges>
	<Sources>
		<Particle index="3"/>
		<Particle index="0"/>
	</Sources>
	<Alignment>
		<Particles>
			<Particle index="2"/>
			<Particle index="0"/>
			<Particle index="1"/>
		</Particles>
		<Reference>
			<Position x="0" y="0" z="0"/>
			<Position x="1" y="0" z="0"/>
			<Position x="0" y="2" z="0"/>
			<Position x="0" y="0" z="3"/>
		</Reference>
	</Alignment>
	<Centering axes="xz">
		<Particle index="1"/>
		<Particle index="3"/>
	</Centering>
	<CenteringTarget x="4" y="5" z="6"/>
	<Group name="Na+ %26 %3CCl%E2%88%92%3E%0A" quantities="3">
		<Particle index="3"/>
		<Particle index="1"/>
	</Group>
	<Group name="a" quantities="4">
		<Particle index="0"/>
	</Group>
</Force>
