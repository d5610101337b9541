# Will a flight arrive at least 15 minutes late? Predicted two hours before it is due to leave.
table: labels.parquet
target: delayed
task: binary
id: flight_id
time: cutoff_time       # the moment of the prediction, in UTC like every time here
horizon: 1d             # by then the flight has landed, and its label is known
categorical: [flight]   # a flight number is a code

related:
  arrivals:
    table: flights.parquet
    time: arrived_utc   # a delay is known only once its flight has landed
    by: [tailnum, origin, dest, carrier]
    columns: [arr_delay, dep_delay]
  weather:
    table: weather.parquet
    time: available_utc
    by: [origin]
  planes:
    table: planes.parquet
    by: [tailnum]
