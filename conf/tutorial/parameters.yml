# A recipe written by hand, on the flights example:  kedro run --env tutorial
#
# Copy this folder to conf/NAME to start one for your own data, and add `data:` and `target:` here.
# Stages run from top to bottom, and a step may use any column that was made before it.
# `auto: false` leaves a stage to your steps alone. With `auto: true`, the automatic ones run after yours.
# docs/steps.md lists every step and its options.

model: linear  # a linear model needs the most help, and it writes its weights to coefficients.csv

# New columns from the row itself.
creation:
  auto: false
  steps:
    # The timetable writes 17:45 as 1745.
    - {step: formula, name: departure_hour, expression: floor(sched_dep_time / 100)}
    # On a circle, 23:00 lies next to midnight.
    - {step: cycles, columns: [cutoff_time], periods: [day]}
    - {step: bins, columns: [distance], bins: 4, output: category}

# Columns from other rows and tables. Each sees only what was known before the row's own time.
aggregation:
  auto: false
  steps:
    # How late have flights been lately, from this airport, to that one and with this airline?
    - step: window
      table: arrivals
      by: [origin, dest, carrier]
      columns: [arr_delay]
      stats: [mean]
      windows: [3h, 1d]
    # The last weather report, unless it is over three hours old.
    - {step: latest, table: weather, columns: [humid, visib, wind_speed], within: 3h}
    - {step: lookup, table: planes, columns: [seats]}
    # Is this a long flight for its airline?
    - {step: group_stats, columns: [distance], by: [carrier], stats: [zscore]}

# With `auto: true` this stage tries thousands of combinations, and writes down the few that help.
# They are ordinary steps like this one. A feature's name tells how it was made: see features.csv.
search:
  auto: false
  steps:
    # Delay at an airport builds up through the day.
    - {step: formula, name: delay_by_hour, expression: arr_delay_mean_3h_by_origin * departure_hour}

# Categories become numbers. Any that you leave out get the plainest encoding that the model takes.
encoding:
  auto: false
  steps:
    - {step: one_hot, columns: [origin, carrier], coding: dummy}
    # The share of late flights, from earlier rows only, so that no row sees its own label.
    - {step: target, columns: [dest, flight], smoothing: 20}
    # Thousands of aircraft are too many for a column each.
    - {step: frequency, columns: [tailnum]}

# Gaps are filled and scales evened out. A linear model gets that for the other columns unasked.
scaling:
  auto: false
  steps:
    # A few very late flights should not decide a weight.
    - {step: clip, columns: {pattern: "arr_delay_mean_*"}, quantiles: [0.01, 0.99]}
    - {step: impute, columns: [seats_of_tailnum], strategy: median}
    - {step: scale, columns: [seats_of_tailnum], method: robust}

# Each selector judges what the one before it kept. features.csv gives its reasons.
selection:
  auto: false
  steps:
    - {step: variance}
    - {step: correlation, threshold: 0.95}
    - {step: mutual_information, top_k: 25}
