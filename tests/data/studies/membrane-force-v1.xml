<?xml version="1.0" ?>
<Force algorithm="0" boundary="0" cutoff="1.2" errorTolerance=".001" exclusionRadius="0" forceGroup="0" gridPadding=".5" gridSpacing=".025" metadata="{%22study%22:%22membrane%22,%22found%22:{%22Water%22:%2215 HOH (45 atoms)%22,%22Lipids%22:%222 POPC (8 atoms)%22},%22axis%22:%22z%22,%22parts%22:[%22water%22,%22lipids%22],%22ions%22:[],%22follows%22:%22lipids%22,%22pore_radius%22:null,%22field%22:[0.0,0.0,1.0],%22version%22:1}" name="CutoffPotentialMap" planeAxis="2" range="1" sampleInterval="100" samplesPerBlock="-2" smearing=".05" type="CutoffPotentialMap" version="2">
	<GridCenter x="0" y="0" z="0"/>
	<GridSize nx="1" ny="1" nz="160"/>
	<Centering axes="z">
		<Particle index="0"/>
		<Particle index="1"/>
		<Particle index="2"/>
		<Particle index="3"/>
		<Particle index="4"/>
		<Particle index="5"/>
		<Particle index="6"/>
		<Particle index="7"/>
	</Centering>
	<CenteringTarget x="0" y="0" z="0"/>
	<Group name="water" quantities="7">
		<Particle index="8"/>
		<Particle index="9"/>
		<Particle index="10"/>
		<Particle index="11"/>
		<Particle index="12"/>
		<Particle index="13"/>
		<Particle index="14"/>
		<Particle index="15"/>
		<Particle index="16"/>
		<Particle index="17"/>
		<Particle index="18"/>
		<Particle index="19"/>
		<Particle index="20"/>
		<Particle index="21"/>
		<Particle index="22"/>
		<Particle index="23"/>
		<Particle index="24"/>
		<Particle index="25"/>
		<Particle index="26"/>
		<Particle index="27"/>
		<Particle index="28"/>
		<Particle index="29"/>
		<Particle index="30"/>
		<Particle index="31"/>
		<Particle index="32"/>
		<Particle index="33"/>
		<Particle index="34"/>
		<Particle index="35"/>
		<Particle index="36"/>
		<Particle index="37"/>
		<Particle index="38"/>
		<Particle index="39"/>
		<Particle index="40"/>
		<Particle index="41"/>
		<Particle index="42"/>
		<Particle index="43"/>
		<Particle index="44"/>
		<Particle index="45"/>
		<Particle index="46"/>
		<Particle index="47"/>
		<Particle index="48"/>
		<Particle index="49"/>
		<Particle index="50"/>
		<Particle index="51"/>
		<Particle index="52"/>
	</Group>
	<Group name="lipids" quantities="7">
		<Particle index="0"/>
		<Particle index="1"/>
		<Particle index="2"/>
		<Particle index="3"/>
		<Particle index="4"/>
		<Particle index="5"/>
		<Particle index="6"/>
		<Particle index="7"/>
	</Group>
</Force>
