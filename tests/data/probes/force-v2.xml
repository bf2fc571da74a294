<?xml version="1.0" ?>
<Force boundary="0" dielectric="15" errorTolerance=".0001" forceGroup="0" metadata="replica 1" name="FieldProbes" sampleInterval="100" series="1" seriesLimit="0" study="{%22study%22:%22field%22,%22found%22:{%22Bonds%22:%22ALA 2 C\u2192O (particles 7 and 8)%22,%22Split by residue%22:%224 amino acids (20 atoms)%22,%22Left out%22:%22each bond%27s own residues (10 atoms of ALA 2, ALA 3)%22},%22bonds%22:[%22ALA 2 C\u2192O%22],%22groups%22:[%22LYS 1%22,%22ALA 2%22,%22ALA 3%22,%22ASP 4%22],%22own_groups%22:[[1]],%22bonded_groups%22:[[1,2]],%22residues%22:[[%22LYS%22,%221%22,%22A%22,%22%22],[%22ALA%22,%222%22,%22A%22,%22%22],[%22ALA%22,%223%22,%22A%22,%22%22],[%22ASP%22,%224%22,%22A%22,%22%22]],%22clock%22:%22Step%22,%22time_step%22:null,%22num_companions%22:1,%22version%22:2}" type="FieldProbes" version="2">
	<AppliedField x="1" y="2" z="3"/>
	<Probes>
		<Bond a="7" b="8" midpoint="0"/>
		<Bond a="7" b="8" midpoint="0">
			<Excluded>
				<Particle index="5"/>
				<Particle index="6"/>
				<Particle index="7"/>
				<Particle index="8"/>
				<Particle index="9"/>
				<Particle index="10"/>
				<Particle index="11"/>
				<Particle index="12"/>
				<Particle index="13"/>
				<Particle index="14"/>
			</Excluded>
		</Bond>
	</Probes>
	<Groups>
		<Particle group="0"/>
		<Particle group="0"/>
		<Particle group="0"/>
		<Particle group="0"/>
		<Particle group="0"/>
		<Particle group="1"/>
		<Particle group="1"/>
		<Particle group="1"/>
		<Particle group="1"/>
		<Particle group="1"/>
		<Particle group="2"/>
		<Particle group="2"/>
		<Particle group="2"/>
		<Particle group="2"/>
		<Particle group="2"/>
		<Particle group="3"/>
		<Particle group="3"/>
		<Particle group="3"/>
		<Particle group="3"/>
		<Particle group="3"/>
	</Groups>
</Force>
