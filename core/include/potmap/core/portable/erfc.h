#pragma once

// erfc(x) = ERFC_SERIES(t) exp(-x^2) within 1.5e-7, where t = 1 / (1 + ERFC_SCALE x): Abramowitz and Stegun, 7.1.26.
#define ERFC_SCALE 0.3275911F
#define ERFC_SERIES(t) \
    ((((((t) * 1.061405429F - 1.453152027F) * (t) + 1.421413741F) * (t) - 0.284496736F) * (t) + 0.254829592F) * (t))
