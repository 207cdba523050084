# Cart-pole by a reward and a terminal, which replace the simulator's own.
inkling "2.0"
using Math

const TrackEnd = 2.4
const FallenAt = 12 * Math.Pi / 180

type Cart { x: number, dx: number, tilt: number, dtilt: number }
type Shove { force: number<Left = -10, Right = 10> }

function Failed(cart: Cart) {
    return Math.Abs(cart.tilt) > FallenAt or Math.Abs(cart.x) > TrackEnd
}

function Score(cart: Cart) {
    if Failed(cart) {
        return -10
    }
    return 1 - 0.5 * (cart.x / TrackEnd) ** 2
}

graph (input: Cart): Shove {
    concept Balance(input): Shove {
        curriculum {
            source simulator (action: Shove): Cart { }
            reward Score
            terminal Failed
            training { EpisodeIterationLimit: 500, TotalIterationLimit: 300000 }
        }
    }
}
