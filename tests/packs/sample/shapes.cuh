// The files of this folder made game.pack, and must stay as they are.
struct Body {
    float3 position;
    unsigned kind : 3;
    double mass;
};

#define GRAVITY 10
