<?xml version="1.0" ?>
<Force boundary="2" errorTolerance="2e-05" forceGroup="0" metadata="&lt;%C3%A9&gt;" name="FieldProbes" sampleInterval="7" series="2" seriesLimit="1e+09" type="FieldProbes" version="1">
	<Charges>
		<Particle q=".6"/>
		<Particle q="-.4"/>
		<Particle q="-.2"/>
		<Particle q=".6"/>
		<Particle q="-.4"/>
		<Particle q="-.2"/>
		<Particle q=".6"/>
		<Particle q="-.4"/>
		<Particle q="-.2"/>
		<Particle q=".6"/>
		<Particle q="-.4"/>
		<Particle q="-.2"/>
	</Charges>
	<Probes>
		<Particle index="5">
			<Excluded>
				<Particle index="6"/>
				<Particle index="7"/>
			</Excluded>
		</Particle>
		<Bond a="0" b="1" midpoint="0">
			<Excluded>
				<Particle index="2"/>
			</Excluded>
		</Bond>
		<Bond a="4" b="3" midpoint="1"/>
		<Point x=".1" y=".2" z=".325">
			<Excluded>
				<Particle index="0"/>
				<Particle index="1"/>
			</Excluded>
		</Point>
	</Probes>
	<Groups>
		<Particle group="0"/>
		<Particle group="0"/>
		<Particle group="0"/>
		<Particle group="1"/>
		<Particle group="1"/>
		<Particle group="1"/>
		<Particle group="2"/>
		<Particle group="2"/>
		<Particle group="2"/>
		<Particle group="3"/>
		<Particle group="3"/>
		<Particle group="3"/>
	</Groups>
</Force>
